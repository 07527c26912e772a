//go:build interop

package scale_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// startAPIServer runs Kubernetes' API server on loopback, with no node. It takes the token "test".
func startAPIServer(t *testing.T, p *bt.Project) (address string) {
	start := func(program string, arguments ...string) {
		cmd := exec.Command(program, arguments...)
		cmd.Dir = p.Dir
		cmd.Env = p.Env
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			cmd.Process.Kill()
			cmd.Wait()
		})
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	p.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	p.Write("tokens.csv", "test,test,1,system:masters\n")
	store := "http://127.0.0.1:" + freePort(t)
	start(filepath.Join(bt.CondaPackage(t, "etcd", "3.4.16"), "bin", "etcd"),
		"--listen-client-urls", store, "--advertise-client-urls", store, "--listen-peer-urls", "http://127.0.0.1:"+freePort(t))
	port := freePort(t)
	start(filepath.Join(bt.CondaPackage(t, "kubernetes-server", "1.34.3"), "bin", "kube-apiserver"),
		"--etcd-servers", store, "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port,
		"--endpoint-reconciler-type", "none", "--cert-dir", "certs", "--token-auth-file", "tokens.csv", "--service-cluster-ip-range", "10.0.0.0/24",
		"--service-account-issuer", "test", "--service-account-key-file", "key.pem", "--service-account-signing-key-file", "key.pem")
	return "https://127.0.0.1:" + port
}

func TestInteropThePodsMeetTheRestrictedProfile(t *testing.T) {
	p := project(t)
	server := startAPIServer(t, p)
	// The server has just made its own certificate.
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	create := func(path, manifest string) (warnings string, created bool) {
		request, _ := http.NewRequest(http.MethodPost, server+path, strings.NewReader(manifest))
		request.Header.Set("Authorization", "Bearer test")
		request.Header.Set("Content-Type", "application/yaml")
		response, err := client.Do(request)
		if err != nil {
			return "", false
		}
		defer response.Body.Close()
		return strings.Join(response.Header.Values("Warning"), "\n"), response.StatusCode == http.StatusCreated
	}
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/warn: restricted}}}"
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		if _, created := create("/api/v1/namespaces", namespace); created {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("the API server did not start")
		}
	}
	for _, kind := range []string{"job", "cronjob"} {
		path := "/apis/batch/v1/namespaces/strict/" + kind + "s?dryRun=All&fieldValidation=Strict"
		manifest := p.Read("kubernetes/" + kind + ".yaml")
		if warnings, created := create(path, manifest); !created || warnings != "" {
			t.Errorf("%s: created: %t\n%s", kind, created, warnings)
		}
		warnings, _ := create(path, strings.Replace(manifest, "drop: [ALL]", "drop: []", 1))
		bt.Contains(t, warnings, "unrestricted capabilities")
	}
}
