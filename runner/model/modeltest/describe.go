package modeltest

import "net/http"

// A Description is a model with its limits, in tokens.
type Description struct {
	ID                string
	Window, MaxOutput int64
}

// describe answers as Anthropic and Gemini do, and in OpenAI's formats as
// OpenRouter does. It is not among the requests.
func (s *Server) describe(w http.ResponseWriter, r *http.Request) {
	d := s.Described
	path := "/v1/models"
	body := object{"data": []object{{"id": d.ID, "context_length": d.Window, "top_provider": object{"max_completion_tokens": d.MaxOutput}}}}
	switch s.api {
	case Anthropic:
		path = "/v1/models/" + d.ID
		body = object{"id": d.ID, "type": "model", "max_input_tokens": d.Window, "max_tokens": d.MaxOutput}
	case Gemini:
		path = "/v1beta/models/" + d.ID
		body = object{"name": "models/" + d.ID, "inputTokenLimit": d.Window, "outputTokenLimit": d.MaxOutput}
	}
	if d.ID == "" || r.URL.Path != path {
		s.refuse(w, &refusal{status: http.StatusNotFound, message: "no such model"})
		return
	}
	_, _ = w.Write(marshal(body))
}
