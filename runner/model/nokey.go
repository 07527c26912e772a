package model

// A NoKeyError says that a model cannot be used until its user has set a key. Its text says how.
type NoKeyError string

func (e NoKeyError) Error() string { return string(e) }
