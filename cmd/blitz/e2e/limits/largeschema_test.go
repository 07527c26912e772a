package limits_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestADeadlineDoesNotWaitForASchemaToCompile(t *testing.T) {
	// The missing file is found last, seconds after the deadline.
	p := blitztest.New(t, blitztest.Files{"schema.json": `{"allOf":[` + strings.Repeat("{},", 39_000) + `{"$ref":"missing.json"}]}`})
	p.Script(blitztest.Say("{}"))
	p.Exec("--json-schema", "schema.json", "--timeout", "100ms", "Answer.").Want(streamio.Timeout)
}
