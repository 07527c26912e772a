package ci

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/shell"

	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/streamio"
)

// orders are what a comment that starts with the trigger phrase can choose, as in
// "@blitz --model NAME --max-cost-usd 5 /fix-tests". They need write access.
type orders struct {
	model   string
	maxCost string
	plan    bool
	approve bool
	// command says that the request is "/name arguments".
	command bool
	// unknown is a word that looks like a slip for one of these.
	unknown string
}

// readOrders takes them off the start of a comment, and returns the rest. Further
// down, the same words could be a quotation.
func readOrders(text, phrase string) (o orders, rest string) {
	first, rest := cutWord(text)
	if !strings.EqualFold(strings.TrimRight(first, ",:"), phrase) {
		return orders{}, text
	}
	for {
		word, after := cutWord(rest)
		// Phones and word processors make a dash of two hyphens.
		name, value, joined := strings.Cut(strings.NewReplacer("—", "--", "–", "--").Replace(word), "=")
		name = strings.ToLower(name)
		if !joined && (name == "--model" || name == "--max-cost-usd") {
			value, after = cutWord(after)
		}
		switch {
		case name == "--model" && value != "":
			o.model = value
		case name == "--max-cost-usd" && value != "":
			o.maxCost = value
		case name == "--plan":
			o.plan = true
		case strings.HasPrefix(name, "--max-") || strings.HasPrefix(name, "--model"):
			o.unknown = word
		case strings.TrimRight(name, ".!,") == "approve" && (after == "" || name != "approve" || strings.HasPrefix(rest[len(word):], "\n")):
			o.approve = true
			return o, after
		default:
			_, _, o.command = ext.SplitInvocation(rest)
			if o == (orders{}) {
				return o, text
			}
			return o, rest
		}
		rest = after
	}
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

// applyOrders refuses what the pipeline's author has not allowed. The errors are for whoever wrote the comment.
func (j *job) applyOrders() error {
	o := j.task.orders
	switch {
	case o == orders{}:
		return nil
	case !j.writer:
		return streamio.Fail(streamio.Blocked, "only someone with write access can run a command, approve, or choose a model or a cap; ask in plain words")
	case o.unknown != "":
		return streamio.Fail(streamio.UsageError, "%.50q is not understood; a comment takes --model NAME, --max-cost-usd AMOUNT and --plan", o.unknown)
	}
	if err := j.chooseModel(o.model); err != nil {
		return err
	}
	if err := j.chooseCap(o.maxCost); err != nil {
		return err
	}
	if o.plan && j.task.mode == working {
		j.task.mode = answering
	}
	if o.approve {
		return j.approve()
	}
	return nil
}

func (j *job) chooseModel(name string) error {
	if name == "" || strings.EqualFold(name, j.Runner.Model) {
		return nil
	}
	for _, offered := range j.Models {
		if _, short, _ := strings.Cut(offered, "/"); strings.EqualFold(name, offered) || strings.EqualFold(name, short) {
			j.Runner.Model = offered
			j.Runner.PriceAs = "" // That was about the other model.
			return nil
		}
	}
	return streamio.Fail(streamio.UsageError, "the model %.100q is not on offer here; a comment can choose: %s", name, cmp.Or(strings.Join(j.Models, ", "), "none"))
}

func (j *job) chooseCap(text string) error {
	if text == "" {
		return nil
	}
	most := max(j.MaxAskedCostUSD, j.Runner.MaxCostUSD)
	usd, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if allowed := usd > 0 && usd <= most; err != nil || !allowed {
		return streamio.Fail(streamio.UsageError, "the cap %.20q cannot be had here; give an amount above 0 and up to %v", text, most)
	}
	j.Runner.MaxCostUSD = usd
	return nil
}

// approve grants what the last status comment that the actor could see had put to them.
func (j *job) approve() error {
	var last Comment
	for _, c := range j.comments {
		key := readMarker(c.Body).Get("status")
		if c.Own && !c.Created.After(j.Event.At) && key != "" && key != j.status.key && !strings.HasPrefix(key, reviewKey) {
			last = c
		}
	}
	marker := readMarker(last.Body)
	switch {
	case last.Updated.After(j.Event.At):
		return streamio.Fail(streamio.UsageError, "Blitz's last comment here changed after the approval; read it, and approve again")
	case marker.Has("plan"):
		j.task.request = "The plan in your last comment is approved. Carry it out.\n" + j.task.request
	case marker.Has("allow"):
		j.Runner.Allow = slices.Concat(j.Runner.Allow, marker["allow"])
		j.task.request = fmt.Sprintf("Your last run was denied what these rules now allow: %q. Go on with the request that it had.\n%s", marker["allow"], j.task.request)
	default:
		return streamio.Fail(streamio.UsageError, "there is nothing to approve: Blitz's last comment here has no plan, and no call that an approval would allow")
	}
	return nil
}

// offerApproval records what a later "approve" would grant, and tells the reader exactly that.
func (j *job) offerApproval() {
	if j.status == nil || j.foreign() {
		return
	}
	how := "answer " + markup.Code(j.Phrase+" approve")
	if j.task.orders.plan && !j.Result.IsError {
		j.status.state.Set("plan", "1")
		j.note("To have this plan carried out, %s.", how)
	}
	if j.task.mode != working {
		return
	}
	var shown []string
	for _, rule := range approvable(j.Result.Denials) {
		j.status.state.Add("allow", rule)
		shown = append(shown, markup.Code(rule))
	}
	if len(shown) > 0 {
		j.note("To allow %s for one more run, %s.", strings.Join(shown, ", "), how)
	}
}

// approvable returns the rules that would allow denied calls. Nothing allows one that a deny rule refused.
func approvable(denials []streamio.Denial) (rules []string) {
	const maxRuleBytes = 200
	for _, denial := range denials {
		words, _ := shell.Fields(denial.Remedy, func(string) string { return "" }) // Blitz has quoted them.
		for ; len(words) >= 2 && words[0] == "--allow"; words = words[2:] {
			if rule := words[1]; len(rule) <= maxRuleBytes && len(rules) < maxListed && !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}
