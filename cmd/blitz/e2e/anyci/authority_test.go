package anyci_test

import (
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestPublishTrustsThePrivateAuthorityOfTheSettings(t *testing.T) {
	c := onGitHub(t, nil)
	c.Write(filepath.Join(c.Home, "ca.pem"), c.forge.Secure())
	c.Settings("network.ca_file = '~/ca.pem'")
	c.Setenv("GITHUB_SERVER_URL", c.forge.URL)
	c.work(blitztest.Write("new.txt", "new\n")).Want(streamio.Success)
	contains(t, c.publish().WantCode(0).Stdout, c.forge.URL+"/"+forgetest.Repository+"/pull/1")
}
