package guard

import (
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// personalAt recognises an email address, and a phone, card or social security
// number in the forms in which people write them.
func personalAt(before, text string) match {
	if before != "" && strings.IndexByte("._-+", before[len(before)-1]) >= 0 {
		return match{} // the middle of a name or a number
	}
	email := emailAt(text)
	if email.kind != "" {
		return email
	}
	number := numberAt(text)
	number.open = number.open || email.open
	return number
}

func emailAt(text string) match {
	local, open := secret.Span(text, "._%+-", 64)
	if local == 0 || open || !strings.HasPrefix(text[local:], "@") || text[:local] == "git" {
		return match{open: open}
	}
	length, open := secret.Span(text[local+1:], ".-", 255)
	domain := strings.TrimRight(text[local+1:][:length], ".-")
	dot := strings.LastIndexByte(domain, '.')
	// Neither react@18.2.0 nor icon@2x.png is an address.
	if top := domain[dot+1:]; dot <= 0 || len(top) < 2 || strings.ContainsAny(top, "0123456789") || isDigit(domain[0]) && strings.HasPrefix(domain[1:], "x.") {
		return match{open: open}
	}
	return match{"email address", local + 1 + len(domain), open}
}

// numberAt goes by a number's shape, in which 0 stands for each digit.
func numberAt(text string) match {
	const longest = 24
	var shape, digits []byte
	for _, c := range []byte(text[:min(len(text), longest)]) {
		if isDigit(c) {
			shape = append(shape, '0')
			digits = append(digits, c)
		} else if len(shape) == 0 && (c == '+' || c == '(') || len(shape) > 0 && strings.IndexByte(" -.()", c) >= 0 {
			shape = append(shape, c)
		} else {
			break
		}
	}
	open := len(shape) == len(text) && len(text) < longest+2
	if len(shape) > 0 && len(text) < len(shape)+2 {
		open = true // What follows the number decides too.
	}
	for length := len(shape); length >= 9; length-- {
		rest := text[length:]
		if shape[length-1] != '0' || rest != "" && (secret.IsAlnum(rest[0]) || len(rest) > 1 && strings.IndexByte("-.", rest[0]) >= 0 && isDigit(rest[1])) {
			continue
		}
		form := string(shape[:length])
		if kind := numberKind(form, digits[:strings.Count(form, "0")]); kind != "" {
			return match{kind, length, open}
		}
	}
	return match{open: open}
}

func numberKind(shape string, digits []byte) string {
	switch {
	case shape == "000-00-0000":
		return "social security number"
	case slices.Contains([]string{"000-000-0000", "000.000.0000", "(000) 000-0000", "(000)000-0000", "0-000-000-0000"}, shape),
		shape[0] == '+' && len(digits) >= 10 && len(digits) <= 15 && strings.Count(shape, ".") != 1:
		return "phone number"
	case slices.Contains([]string{"0000 0000 0000 0000", "0000000000000000", "0000 000000 00000", "000000000000000"}, strings.ReplaceAll(shape, "-", " ")) &&
		digits[0] >= '2' && digits[0] <= '6' && passesLuhn(digits):
		return "card number"
	}
	return ""
}

func passesLuhn(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		value := int(c - '0')
		if (len(digits)-i)%2 == 0 {
			value = value*2%10 + value*2/10
		}
		sum += value
	}
	return sum%10 == 0
}
