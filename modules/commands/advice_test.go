package commands

import "testing"

func TestBetterModule(t *testing.T) {
	for line, want := range map[string]string{
		"mkdir -p /srv":                        "file",
		"sudo LANG=C /bin/systemctl restart a": "systemd",
		"kubectl -n web apply -f app.yml":      "k8s",
		"kubectl logs app":                     "",
		"sed -n 1p file":                       "",
		"echo mkdir":                           "",
		"A=1":                                  "",
	} {
		if got := betterModule(line); got != want {
			t.Errorf("betterModule(%q) = %q, want %q", line, got, want)
		}
	}
}
