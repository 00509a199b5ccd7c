package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"goplay/internal/host/change"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// ppa is a personal package archive on Launchpad.
type ppa struct{ owner, name, codename string }

func parsePPA(repo, codename string) (ppa, bool) {
	path, ok := strings.CutPrefix(strings.TrimSpace(repo), "ppa:")
	owner, name, _ := strings.Cut(path, "/")
	return ppa{owner, cmp.Or(name, "ppa"), codename}, ok
}

func (p ppa) source() string {
	return fmt.Sprintf("deb https://ppa.launchpadcontent.net/%s/%s/ubuntu %s main", p.owner, p.name, p.codename)
}

// keyStep has apt trust the key that signs the archive.
func (p ppa) keyStep(task *modules.Task, validateCerts bool) modules.Step {
	return modules.Step{
		Subject: change.Subject{Kind: change.Setting, Name: fmt.Sprintf("the key of ppa:%s/%s", p.owner, p.name)},
		Reason:  "apt must trust the PPA's key", Effect: modules.MayChange,
		Details: func(ctx context.Context) ([]modules.Step, error) { return p.fetchKey(ctx, task, validateCerts) },
	}
}

// fetchKey asks Launchpad which key that is, and returns the steps that add it.
func (p ppa) fetchKey(ctx context.Context, task *modules.Task, validateCerts bool) ([]modules.Step, error) {
	address := fmt.Sprintf("https://api.launchpad.net/1.0/~%s/+archive/%s", url.PathEscape(p.owner), url.PathEscape(p.name))
	reply, err := fetch(ctx, task.Host, address, validateCerts)
	if err != nil {
		return nil, fmt.Errorf("failed to fetch PPA information: %w", err)
	}
	var archive struct {
		Fingerprint string `json:"signing_key_fingerprint"`
	}
	if json.Unmarshal(reply, &archive) != nil || archive.Fingerprint == "" {
		return nil, hostfile.Failf("Launchpad names no signing key for ppa:%s/%s", p.owner, p.name)
	}
	key := aptKey{ID: archive.Fingerprint, Keyserver: "hkp://keyserver.ubuntu.com:80", State: present, ValidateCerts: validateCerts}
	if err := key.Validate(); err != nil {
		return nil, err
	}
	plan, err := key.Plan(ctx, task)
	return plan.Steps, err
}
