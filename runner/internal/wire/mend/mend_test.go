package mend

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAlternatingRolesKeepsEveryWordInOrderAndTheUsersApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var messages []object
		var want string
		for _, role := range rapid.SliceOfN(rapid.SampledFrom([]string{"user", "assistant", "tool"}), 1, 12).Draw(t, "roles") {
			content := encode(role)
			if rapid.Bool().Draw(t, "parts") {
				content = encode(parts(content))
			}
			messages = append(messages, object{"role": encode(role), "content": content})
			want += role
		}
		request := object{"messages": encode(messages)}
		alternateRoles(request)

		got := ""
		previous := ""
		for _, message := range decode[[]object](request["messages"]) {
			if role(message) == "user" && (previous == "user" || previous == "tool") {
				t.Fatalf("user follows %s in %s", previous, request["messages"])
			}
			previous = role(message)
			got += strings.Repeat(previous, strings.Count(string(message["content"]), previous))
		}
		if got != want {
			t.Fatalf("the words are %s, want %s", got, want)
		}
	})
}
