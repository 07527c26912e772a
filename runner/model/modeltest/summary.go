package modeltest

import "strings"

// AsksForSummary reports whether the request is a compaction's, in either of its forms.
func (r *Request) AsksForSummary() bool {
	return strings.Contains(r.Newest()+r.System, "Write only the summary.")
}
