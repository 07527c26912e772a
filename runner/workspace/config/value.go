package config

import (
	"encoding"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// convert turns a value as TOML decodes it into the key's type, or its list's
// item type. An error never quotes the value, which may be a key in the wrong place.
func (k key) convert(raw any) (reflect.Value, error) {
	typ := k.typ
	if k.isList() {
		typ = typ.Elem()
	}
	result := reflect.New(typ).Elem()
	value := result
	if typ.Kind() == reflect.Pointer {
		result.Set(reflect.New(typ.Elem()))
		value = result.Elem()
	}
	var err error
	if typ.Kind() == reflect.Struct {
		err = assignRecord(value, raw)
	} else if err = assign(value, raw); err == nil {
		err = check(k.tag, value)
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", k, err)
	}
	return result, nil
}

func assign(value reflect.Value, raw any) error {
	if parser, ok := value.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return parser.UnmarshalText(fmt.Append(nil, raw))
	}
	number, isNumber := raw.(float64)
	if whole, ok := raw.(int64); ok {
		number = float64(whole)
		isNumber = true
	}
	isNumber = isNumber && number >= 0 && number <= 1e12
	switch text, isText := raw.(string); value.Kind() {
	case reflect.String:
		if !isText {
			return errors.New("write text in quotes")
		}
		value.SetString(strings.TrimSpace(text))
	case reflect.Bool:
		on, ok := raw.(bool)
		if !ok {
			return errors.New("write true or false, without quotes")
		}
		value.SetBool(on)
	case reflect.Float64:
		if !isNumber {
			return errors.New("write a number that is not negative, without quotes")
		}
		value.SetFloat(number)
	default:
		if !isNumber || number != math.Trunc(number) {
			return errors.New("write a whole number that is not negative, without quotes")
		}
		value.SetInt(int64(number))
	}
	return nil
}

// check holds a value to its oneof and check tags, and puts it in its usual spelling.
func check(tag reflect.StructTag, value reflect.Value) error {
	if words := strings.Fields(tag.Get("oneof")); len(words) > 0 {
		word := strings.ToLower(value.String())
		if !slices.Contains(words, word) {
			return fmt.Errorf("unknown value %q; use one of %s", value.String(), strings.Join(words, ", "))
		}
		value.SetString(word)
	}
	switch tag.Get("check") {
	case "positive":
		if value.IsZero() {
			return errors.New("it must be more than 0; leave it out for the default")
		}
	case "share":
		if value.IsZero() || value.Float() > 1 {
			return errors.New("write a share above 0 and at most 1, such as 0.8")
		}
	case "mode":
		mode, err := permission.ParseMode(value.String())
		value.SetString(string(mode))
		return err
	case "command":
		// A whole rule would be a pattern that no command matches.
		if name, _, isRule := strings.Cut(strings.ToLower(strings.TrimSpace(value.String())), "("); name == "" || isRule && (name == "shell" || name == "bash") {
			return errors.New(`write the command's pattern alone, such as "git push *"`)
		}
	case "domain":
		return checkDomain(value.String())
	case "relative":
		value.SetString(path.Clean(strings.ReplaceAll(value.String(), `\`, "/")))
		if name := value.String(); name == "." || !fs.ValidPath(name) || strings.ContainsAny(name, "*~:") {
			return errors.New("name a file by its path from a folder of the project, such as CONTEXT.md")
		}
	case "glob":
		return pathpolicy.CheckPattern(value.String())
	case "folder":
		if strings.Contains(value.String(), "*") {
			return errors.New("name a folder, not a glob")
		}
		return pathpolicy.CheckPattern(pathpolicy.Escape(value.String()))
	case "url":
		if address, err := url.Parse(value.String()); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return errors.New("write a whole URL, such as https://gateway.example")
		}
	}
	return nil
}
