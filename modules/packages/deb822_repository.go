package packages

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/pgpkey"
)

var deb822Definition = modules.Definition{
	Name:    "ansible.builtin.deb822_repository",
	Summary: "Keeps one apt source in a .sources file, with its signing key.",
	New:     func() modules.Module { return &deb822Repository{} },
}

const signingKeysFolder = aptFolder + "/keyrings"

type deb822Repository struct {
	Name            string   `arg:"name,required" doc:"Names the source, its file and its key's file."`
	State           string   `arg:"state" default:"present" choices:"absent,present" doc:"Whether the source should exist."`
	Mode            any      `arg:"mode" default:"0644" doc:"Permissions of the file."`
	Types           []string `arg:"types" default:"deb" choices:"deb,deb-src" doc:"Binary packages, source packages or both."`
	URIs            []string `arg:"uris" doc:"Base addresses of the archive."`
	Suites          []string `arg:"suites" doc:"Releases, or a path that ends in a slash."`
	Components      []string `arg:"components" doc:"Parts of each suite, such as main."`
	SignedBy        string   `arg:"signed_by" doc:"The key: a URL, a path on the host, fingerprints, or an armored block."`
	Architectures   []string `arg:"architectures" doc:"Architectures to fetch lists for."`
	Languages       []string `arg:"languages" doc:"Languages to fetch descriptions in."`
	Targets         []string `arg:"targets" doc:"Kinds of index to fetch."`
	Enabled         *bool    `arg:"enabled" doc:"Whether apt uses the source."`
	Trusted         *bool    `arg:"trusted" doc:"Trust, or distrust, the source whatever its signature."`
	AllowInsecure   *bool    `arg:"allow_insecure" doc:"Accept an unsigned archive."`
	AllowWeak       *bool    `arg:"allow_weak" doc:"Accept weak digests."`
	AllowDowngrade  *bool    `arg:"allow_downgrade_to_insecure" doc:"Accept an archive that is no longer signed."`
	ByHash          *bool    `arg:"by_hash" doc:"Fetch indexes by their digests."`
	CheckDate       *bool    `arg:"check_date" doc:"Refuse a release file from the future."`
	CheckValidUntil *bool    `arg:"check_valid_until" doc:"Refuse a release file that has expired."`
	DateMaxFuture   *int     `arg:"date_max_future" doc:"Seconds by which a release file may be ahead."`
	InReleasePath   string   `arg:"inrelease_path" doc:"Another place for the InRelease file."`
	PDiffs          *bool    `arg:"pdiffs" doc:"Update indexes by patches."`
	InstallBindings bool     `arg:"install_python_debian" doc:"Has no effect: goplay needs no python3-debian."`
}

var (
	slugSeparators = lazy.Regexp(`[_\s]+`)
	slugRejects    = lazy.Regexp(`[^a-z0-9-]+`)
)

func (m *deb822Repository) slug() string {
	return slugRejects().ReplaceAllString(slugSeparators().ReplaceAllString(strings.ToLower(m.Name), "-"), "")
}

func (m *deb822Repository) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	dest, keyStem := sourcesFolder+"/"+m.slug()+".sources", signingKeysFolder+"/"+m.slug()
	if err := task.Lock(ctx, aptFolder); err != nil {
		return modules.Plan{}, err
	}
	queries := []transport.Query{
		{Path: dest, Follow: true, Content: true},
		{Path: keyStem + ".asc", Follow: true, Content: true},
		{Path: keyStem + ".gpg", Follow: true, Content: true},
	}
	if strings.HasPrefix(m.SignedBy, "/") {
		queries = append(queries, transport.Query{Path: m.SignedBy, Follow: true})
	}
	files, err := task.Host.Inspect(ctx, queries...)
	if err != nil {
		return modules.Plan{}, err
	}
	batch := hostfile.NewBatch(task)
	if m.State == absent {
		for _, file := range files[:3] {
			if file.Exists {
				batch.Remove(file)
			}
		}
		return batch.PlanFor(files[0], "repo", nil, "dest", dest, "key_filename", files[2].Path), nil
	}
	keyFile := ""
	if len(files) > 3 && files[3].IsRegular() {
		keyFile = m.SignedBy
	} else if isURL(m.SignedBy) && !pgpkey.IsArmored([]byte(m.SignedBy)) {
		if keyFile, err = m.saveKey(ctx, task, batch, files[1], files[2]); err != nil {
			return modules.Plan{}, err
		}
	}
	text := m.render(keyFile)
	_, err = batch.Store(ctx, files[0], []byte(text), hostfile.Attrs{Mode: m.Mode}, hostfile.Safeguards{})
	return batch.PlanFor(files[0], "repo", text, "dest", dest, "key_filename", value.OrNull(keyFile)), err
}

func (m *deb822Repository) saveKey(ctx context.Context, task *modules.Task, batch *hostfile.Batch, armored, binary transport.File) (string, error) {
	key, err := fetch(ctx, task.Host, m.SignedBy, true)
	if err != nil {
		return "", err
	}
	file := binary
	if pgpkey.IsArmored(key) {
		file = armored
	}
	if !file.Exists {
		if err := batch.MkdirAll(ctx, signingKeysFolder, hostfile.Attrs{Mode: "0755"}, nil); err != nil {
			return "", err
		}
	}
	_, err = batch.Store(ctx, file, key, hostfile.Attrs{Mode: "0644"}, hostfile.Safeguards{})
	return file.Path, err
}

// emptyField stands for an option that is an empty list, which is written as a field with no value.
const emptyField = "\n"

// render keeps Ansible's order of fields, so that a file written by either needs no change from the other.
func (m *deb822Repository) render(keyFile string) string {
	signedBy := cmp.Or(keyFile, m.SignedBy)
	if strings.Contains(signedBy, "\n") {
		signedBy = ""
		for line := range strings.Lines(strings.TrimSpace(m.SignedBy)) {
			if line = strings.TrimSpace(line); line == "" {
				line = "."
			}
			signedBy += "\n    " + line
		}
	}
	maxFuture := ""
	if m.DateMaxFuture != nil {
		maxFuture = fmt.Sprint(*m.DateMaxFuture)
	}
	yesNo := func(flag *bool) string { return spellFlag(flag, "yes", "no") }
	words := func(list []string) string {
		if list != nil && strings.Join(list, "") == "" {
			return emptyField
		}
		return strings.Join(list, " ")
	}
	var text strings.Builder
	for _, field := range [][2]string{
		{"Allow-Downgrade-To-Insecure", yesNo(m.AllowDowngrade)}, {"Allow-Insecure", yesNo(m.AllowInsecure)},
		{"Allow-Weak", yesNo(m.AllowWeak)}, {"Architectures", words(m.Architectures)}, {"By-Hash", yesNo(m.ByHash)},
		{"Check-Date", yesNo(m.CheckDate)}, {"Check-Valid-Until", yesNo(m.CheckValidUntil)}, {"Components", words(m.Components)},
		{"Date-Max-Future", maxFuture}, {"Enabled", yesNo(m.Enabled)}, {"Inrelease-Path", m.InReleasePath},
		{"Languages", words(m.Languages)}, {"X-Repolib-Name", m.Name}, {"Pdiffs", yesNo(m.PDiffs)}, {"Signed-By", signedBy},
		{"Suites", words(m.Suites)}, {"Targets", words(m.Targets)}, {"Trusted", yesNo(m.Trusted)},
		{"Types", words(m.Types)}, {"URIs", words(m.URIs)},
	} {
		if name, body := field[0], field[1]; body == emptyField {
			fmt.Fprintf(&text, "%s:\n", name)
		} else if strings.HasPrefix(body, "\n") {
			fmt.Fprintf(&text, "%s:%s\n", name, body)
		} else if body != "" {
			fmt.Fprintf(&text, "%s: %s\n", name, strings.ReplaceAll(strings.TrimSpace(body), "\n", "\n "))
		}
	}
	return text.String()
}

// spellFlag returns "" for an option that was not given.
func spellFlag(flag *bool, yes, no string) string {
	switch {
	case flag == nil:
		return ""
	case *flag:
		return yes
	}
	return no
}
