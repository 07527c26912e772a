package workers_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/streamio"
)

func TestANotificationTrustsThePrivateAuthorityOfTheSettings(t *testing.T) {
	s := newSite(t, "setup: exit 1")
	told := make(chan struct{}, 1)
	chat := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { told <- struct{}{} }))
	defer chat.Close()
	s.Write(filepath.Join(s.Home, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chat.Certificate().Raw})))
	s.Settings(fmt.Sprintf("network.ca_file = '~/ca.pem'\nworkers.notify_url = %q", chat.URL))
	if run := s.run(streamio.Failed, 1); len(told) != 1 {
		t.Errorf("nobody was told: %s", run.NotifyError)
	}
}
