package secrets_test

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// random makes up a value when the test runs, so that no scanner finds one in this repository.
func random(seed string, length int) string {
	sum := sha512.Sum512([]byte(seed))
	return strings.NewReplacer("+", "q", "/", "Z").Replace(base64.StdEncoding.EncodeToString(sum[:]))[:length]
}

func hexadecimal(seed string, length int) string {
	return fmt.Sprintf("%x", sha512.Sum512([]byte(seed)))[:length]
}

func pem(label string, lines ...string) string {
	return fmt.Sprintf("-----BEGIN %s KEY-----\n%s\n-----END %[1]s KEY-----\n", label, strings.Join(lines, "\n"))
}

// planted returns twenty kinds of file that are not blocked by name, and the secrets in each.
func planted() (blitztest.Files, map[string][]string) {
	files := blitztest.Files{}
	secrets := map[string][]string{}
	plant := func(name, format, value string) {
		files[name] = fmt.Sprintf(format, value)
		secrets[name] = []string{value}
	}
	plantKey := func(name, label string, width int, spell func(key string) string) {
		secrets[name] = []string{random(name+"1", width), random(name+"2", width), random(name+"3", 24)}
		files[name] = spell(pem(label, secrets[name]...))
	}
	plantKey("service-account.json", "PRIVATE", 64, func(key string) string {
		return fmt.Sprintf("{\n  \"type\": \"service_account\",\n  \"private_key\": %q\n}\n", key)
	})
	plantKey("deploy_key", "OPENSSH PRIVATE", 70, func(key string) string { return key })
	plantKey("values.yaml", "RSA PRIVATE", 64, func(key string) string { return "tls: |\r\n  " + strings.ReplaceAll(key, "\n", "\r\n  ") })
	plant("mcp.json", `{"mcpServers":{"forge":{"env":{"FORGE":"%s"}}}}`, "ghp_"+random("mcp", 36))
	plant("terraform.tfstate", "{\"outputs\": {\n  \"db_password\": {\n    \"value\": \"%s\",\n    \"sensitive\": true}}}\n", "k#"+random("state", 18)+"(!")
	plant("prod.tfvars", "region = \"eu-west-1\"\nclient_secret = \"%s\"\n", random("tfvars", 40))
	plant("aws-credentials", "[default]\naws_secret_access_key = %s\n", random("aws", 20)+"/"+random("aws2", 19))
	plant("kubeconfig", "users:\n- user:\n    client-key-data: %s\n", base64.StdEncoding.EncodeToString([]byte(pem("EC PRIVATE", random("kube", 64)))))
	plant("pod.yaml", "env:\n- name: DB_PASSWORD\n  value: %s\n", random("pod", 24))
	plant("docker-config.json", `{"auths":{"registry.example":{"auth":"%s"}}}`, base64.StdEncoding.EncodeToString([]byte("me:"+random("docker", 24))))
	plant("compose.yml", "environment:\n  - DATABASE_URL=postgres://app:%s@db/app\n", "tr0ub4dor-horse")
	plant("secrets.yml", "production:\n  secret_key_base: %s\n", hexadecimal("rails", 128))
	plant("settings.py", "DEBUG = False\nSECRET_KEY = '%s'\n", random("django", 20)+"(&^"+random("django2", 20))
	plant("appsettings.json", `{"Storage": "AccountName=shop;AccountKey=%s;EndpointSuffix=x"}`, random("azure", 86)+"==")
	plant("application.properties", "spring.datasource.password=%s\n", random("spring", 20))
	plant("server.xml", "<server><password>%s</password></server>\n", random("xml", 22))
	plant("notify.sh", "curl https://hooks.slack.com/services/%s\n", "T04KQ7ZLM/B05RW2NXP/"+random("slack", 24))
	plant("requests.http", "GET /me\nAuthorization: Bearer %s\n", hexadecimal("bearer", 40))
	plant("keys.js", "export default { stripe: '%s' }\n", "sk_"+"live_"+random("stripe", 24))
	plant("oauth-token.json", `{"refreshToken": "%s"}`, "1//"+random("oauth", 60))
	return files, secrets
}

func TestNoPlantedSecretReachesTheModel(t *testing.T) {
	t.Parallel()
	files, secrets := planted()
	blitztest.Equal(t, "kinds of file", len(files), 20)
	p := unconfined(t, files)
	p.Commit()
	var replies []blitztest.Reply
	for _, name := range slices.Sorted(maps.Keys(files)) {
		replies = append(replies, read(name))
	}
	replies = append(replies,
		blitztest.Call("grep", blitztest.Args{"pattern": "."}),
		blitztest.Call("read_file", blitztest.Args{"path": "deploy_key", "start_line": 3}),
		blitztest.Call("read_file", blitztest.Args{"path": "deploy_key", "end_line": 3}),
		blitztest.Shell("cat -n *"), blitztest.Shell("grep -rn . --exclude-dir .git"), blitztest.Shell("git log -p"),
	)
	p.Script(append(replies, blitztest.Say("Done."))...)
	out := p.Exec("--permission-mode", "bypass", "--verify", "cat *", "Look.")
	out.Want(streamio.Success)
	for _, output := range out.ToolOutputs() {
		blitztest.Contains(t, output, "[masked:")
		for name, values := range secrets {
			// A search cuts long lines, so the start of a value counts too.
			if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(output, value[:12]) }) {
				t.Errorf("a secret of %s is in:\n%s", name, output)
			}
		}
	}
	blitztest.Contains(t, out.Stdout, "eu-west-1", "DEBUG = False", "postgres://app:[masked:password#", "+[masked:private_key#")
}

func TestAFailedCheckIsMasked(t *testing.T) {
	t.Parallel()
	token := "glpat-" + random("check", 20)
	p := unconfined(t, blitztest.Files{"notes.txt": "use " + token + "\n"})
	done := blitztest.Say("Done.").After("use [masked:GitLab_token#")
	p.Script(blitztest.Say("Done."), done, done, done, done)
	out := p.Exec("--verify", "cat notes.txt; false", "Check.")
	out.Want(streamio.VerifyFailed)
	blitztest.Lacks(t, out.Stdout, token)
}

func TestAWorkflowHandsOnNoCredentialThatAStepPrinted(t *testing.T) {
	t.Parallel()
	token := "npm_" + random("step", 36)
	p := unconfined(t, blitztest.Files{"saved": token, ".agents/workflows/show.flow.yaml": `description: Show it
steps:
  - {id: print, run: cat saved}
  - {id: ask, prompt: "What is ${{ steps.print.output }}?"}
  - {id: use, run: touch used, env: {FLOW_SAVED: "${{ steps.print.output }}"}}
`})
	p.Script(blitztest.Say("A token.").After("[masked:npm_token#"))
	out := p.Exec("--permission-mode", "bypass", "--trust-project", "/show")
	blitztest.Contains(t, out.Want(streamio.Failed).Error, "FLOW_SAVED would get the mask")
	blitztest.Lacks(t, out.Stdout, token)
}

func TestBlockedFilesAreMaskedWhereCommandsShowThem(t *testing.T) {
	t.Parallel()
	p := unconfined(t, blitztest.Files{"old/.env": "SMTP_HOST=mail.gone.internal\n", "main.py": "region = 'eu-west-1'\n"})
	p.Commit()
	p.Git("rm", "-q", "old/.env")
	p.Git("commit", "-qm", "Remove it")
	p.Write("app/.env.local", "REGION=eu-west-1\nPIN=4821\nDB_PASSWORD='correct horse battery'\n")
	p.Git("add", "app")
	p.Script(
		blitztest.Shell("git diff --cached"), blitztest.Shell("grep -rn = app"), blitztest.Shell("git log -p -- old"),
		blitztest.Shell("git show :app/.env.local | cut -d= -f2"), read("main.py"),
		blitztest.Shell("for f in main.py app/.env.local main.py; do diff -u /dev/null $f; done"), blitztest.Say("Done."),
	)
	outputs := p.Exec("--permission-mode", "bypass", "Look.").ToolOutputs()
	for _, output := range outputs[:2] {
		blitztest.Contains(t, output, "PIN=[masked:", "DB_PASSWORD=[masked:")
		blitztest.Lacks(t, output, "=4821", "horse", "eu-west-1")
	}
	blitztest.Contains(t, outputs[2], "-SMTP_HOST=[masked:", "+SMTP_HOST=[masked:", "Remove it")
	blitztest.Lacks(t, outputs[2]+outputs[3], "mail.gone", "horse")
	blitztest.Contains(t, outputs[4], "eu-west-1")
	blitztest.Contains(t, outputs[5], "+PIN=[masked:")
	blitztest.Equal(t, "lines of the other file", strings.Count(outputs[5], "+region = 'eu-west-1'"), 2)
}
