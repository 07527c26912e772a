package spelling

import "strings"

// IsPlain reports whether name has nothing but ASCII letters, digits and marks.
func IsPlain(name, marks string) bool { return IsLower(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"+marks) }

// IsLower is [IsPlain] without the capitals.
func IsLower(name, marks string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789"+marks) == ""
}
