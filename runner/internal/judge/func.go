package judge

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// maxPieces bounds the calls that one long text may cost.
	maxPieces = 8
	// overlap keeps what straddles two pieces whole in one of them.
	overlap = 2 << 10
)

// A Func is [Decide] with its model chosen.
type Func func(ctx context.Context, criterion string, material ...Material) (check.Verdict, error)

// Whole passes material only if all of it was seen: what is too long for one
// call is judged in pieces, each of which must pass.
func (f Func) Whole(ctx context.Context, criterion string, material Material) (check.Verdict, error) {
	const stride = maxMaterialBytes - overlap
	if most := maxPieces*stride + overlap; len(material.Text) > most {
		return check.Verdict{}, fmt.Errorf("%s has more than %d KiB, which is too long to judge", material.Label, most>>10)
	}
	for rest := material.Text; ; rest = rest[stride:] {
		piece := strings.ToValidUTF8(rest[:min(len(rest), maxMaterialBytes)], "")
		verdict, err := f(ctx, criterion, Material{material.Label, piece})
		if err != nil || !verdict.Passes() || len(rest) <= maxMaterialBytes {
			return verdict, err
		}
	}
}

// EndsTurn reports whether a judge's error is a cap that was reached, and so
// more than a check that could not be made.
func EndsTurn(err error) bool {
	failure, ok := errors.AsType[*streamio.Failure](err)
	return ok && (failure.Status == streamio.MaxCost || failure.Status == streamio.MaxTurns)
}
