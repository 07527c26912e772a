package acp

import (
	"context"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// choices are what an editor's pickers show. The session's lock guards them.
type choices struct {
	model, effort string
	// models are those that have a key, and any other that the session has used.
	models []sdk.SessionConfigSelectOption
}

// SetSessionConfigOption runs the command that has the option's id. The model and
// the effort change between turns, so the response waits for a running one.
func (a *agent) SetSessionConfigOption(_ context.Context, request sdk.SetSessionConfigOptionRequest) (none sdk.SetSessionConfigOptionResponse, _ error) {
	choice := request.ValueId
	if choice == nil || choice.Value == "" || !slices.Contains([]sdk.SessionConfigId{"mode", "model", "effort"}, choice.ConfigId) {
		return none, invalid("the options are mode, model and effort, and each takes one of its values")
	}
	s, err := a.find(choice.SessionId)
	if err != nil {
		return none, err
	}
	// With the request's context, withdrawing it would interrupt the turn.
	if _, err := s.command(context.Background(), string(choice.ConfigId), string(choice.Value)); err != nil {
		return none, err
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: s.currentOptions()}, nil
}

// noteChoices takes in what a command says of the options, and shows a change.
func (s *session) noteChoices(result *streamio.CommandResult) {
	before := s.options()
	switch result.Name {
	case "models":
		var listed []struct{ Name, Price string }
		_ = json.Unmarshal(result.Data, &listed) // Blitz wrote it.
		for _, known := range listed {
			s.listModel(known.Name, new(known.Price+" a million tokens"))
		}
	case "mode":
		s.noteMode(result)
	case "model", "effort":
		var now struct{ Model, Effort string }
		_ = json.Unmarshal(result.Data, &now) // A failure has no data.
		if now.Model != "" {
			s.model = now.Model
			s.listModel(now.Model, nil)
		}
		if now.Effort != "" {
			s.effort = now.Effort
		}
	}
	if after := s.options(); s.released && !reflect.DeepEqual(before, after) {
		s.show(sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: after}})
	}
}

func (s *session) listModel(name string, description *string) {
	if !slices.ContainsFunc(s.models, func(listed sdk.SessionConfigSelectOption) bool { return listed.Name == name }) {
		s.models = append(s.models, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(name), Name: name, Description: description})
	}
}

func (s *session) currentOptions() []sdk.SessionConfigOption {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.options()
}

// options has the mode too, since an editor that shows options hides its list of modes.
func (s *session) options() []sdk.SessionConfigOption {
	var modes, efforts []sdk.SessionConfigSelectOption
	for _, mode := range availableModes() {
		modes = append(modes, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(mode.Id), Name: mode.Name, Description: mode.Description})
	}
	for _, level := range strings.Fields("default low medium high xhigh max") {
		efforts = append(efforts, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(level), Name: level})
	}
	return []sdk.SessionConfigOption{
		picker("Mode", sdk.SessionConfigOptionCategoryMode, s.mode, modes),
		picker("Model", sdk.SessionConfigOptionCategoryModel, s.model, s.models),
		picker("Effort", sdk.SessionConfigOptionCategoryThoughtLevel, s.effort, efforts),
	}
}

func picker(name string, category sdk.SessionConfigOptionCategory, current string, values sdk.SessionConfigSelectOptionsUngrouped) sdk.SessionConfigOption {
	return sdk.SessionConfigOption{Select: &sdk.SessionConfigOptionSelect{
		Type: "select", Id: sdk.SessionConfigId(strings.ToLower(name)), Name: name, Category: &category,
		CurrentValue: sdk.SessionConfigValueId(current), Options: sdk.SessionConfigSelectOptions{Ungrouped: &values},
	}}
}
