package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/python/pyini"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var yumRepositoryDefinition = modules.Definition{
	Name:          "ansible.builtin.yum_repository",
	Summary:       "Keeps one repository in a .repo file.",
	Notes:         "A change rewrites the whole file, without its comments.",
	ObservesFiles: true,
	New:           func() modules.Module { return &yumRepository{} },
}

type yumRepository struct {
	ID    string `arg:"name,required" doc:"The repository's ID."`
	State string `arg:"state" default:"present" choices:"absent,present" doc:"Whether the repository should exist."`
	File  string `arg:"file" doc:"The file's name without .repo. The default is the ID."`
	Dir   string `arg:"reposdir,path" default:"/etc/yum.repos.d" doc:"The folder of the file."`
	yumSettings
	hostfile.Attrs
}

// yumSettings are the options that are written to the file, each under its own name.
type yumSettings struct {
	Async                      *bool    `arg:"async" doc:"Download in parallel (yum only)."`
	Bandwidth                  *string  `arg:"bandwidth" doc:"Bytes a second that throttle takes a share of."`
	BaseURL                    []string `arg:"baseurl" doc:"Addresses of the repository."`
	Cost                       *string  `arg:"cost" doc:"Relative cost of using it."`
	Countme                    *bool    `arg:"countme" doc:"Let the server count this system."`
	DeltarpmMetadataPercentage *string  `arg:"deltarpm_metadata_percentage" doc:"Largest worthwhile size of delta metadata."`
	DeltarpmPercentage         *string  `arg:"deltarpm_percentage" doc:"Largest worthwhile size of a delta."`
	Description                *string  `arg:"description" doc:"The readable name, written as name."`
	Enabled                    *bool    `arg:"enabled" doc:"Whether dnf uses it."`
	Enablegroups               *bool    `arg:"enablegroups" doc:"Use its package groups."`
	Exclude                    []string `arg:"exclude" alias:"excludepkgs" doc:"Packages to ignore."`
	Failovermethod             *string  `arg:"failovermethod" choices:"roundrobin,priority" doc:"How to pick among addresses."`
	GPGcakey                   *string  `arg:"gpgcakey" doc:"Address of the key that signs the keys."`
	GPGcheck                   *bool    `arg:"gpgcheck" doc:"Check packages' signatures."`
	GPGkey                     []string `arg:"gpgkey" doc:"Addresses of the signing keys."`
	HTTPCaching                *string  `arg:"http_caching" choices:"all,packages,none" doc:"What proxies may cache."`
	Include                    *string  `arg:"include" doc:"Another configuration file to read."`
	Includepkgs                []string `arg:"includepkgs" doc:"The only packages to use."`
	IPResolve                  *string  `arg:"ip_resolve" choices:"4,6,IPv4,IPv6,whatever" doc:"Which IP version to use."`
	Keepalive                  *bool    `arg:"keepalive" doc:"Reuse connections."`
	Keepcache                  *string  `arg:"keepcache" choices:"0,1" doc:"Keep downloads (yum only). It gets a warning, since ansible-core 2.20 no longer has it."`
	MetadataExpire             *string  `arg:"metadata_expire" doc:"How long metadata stays fresh."`
	MetadataExpireFilter       *string  `arg:"metadata_expire_filter" choices:"never,read-only:past,read-only:present,read-only:future" doc:"Which commands may use stale metadata."`
	Metalink                   *string  `arg:"metalink" doc:"Address of a metalink file."`
	Mirrorlist                 *string  `arg:"mirrorlist" doc:"Address of a list of mirrors."`
	MirrorlistExpire           *string  `arg:"mirrorlist_expire" doc:"How long that list stays fresh."`
	ModuleHotfixes             *bool    `arg:"module_hotfixes" doc:"Let its packages override module streams."`
	Password                   *string  `arg:"password,secret" doc:"Password for the server."`
	Priority                   *string  `arg:"priority" doc:"From 1, the highest, to 99."`
	Protect                    *bool    `arg:"protect" doc:"Keep other repositories from updating its packages."`
	Proxy                      *string  `arg:"proxy" doc:"Proxy address, or _none_."`
	ProxyPassword              *string  `arg:"proxy_password,secret" doc:"Password for the proxy."`
	ProxyUsername              *string  `arg:"proxy_username" doc:"User name for the proxy."`
	RepoGPGcheck               *bool    `arg:"repo_gpgcheck" doc:"Check the metadata's signature."`
	Retries                    *string  `arg:"retries" doc:"How often to try a download."`
	S3Enabled                  *bool    `arg:"s3_enabled" doc:"Use the S3 plugin."`
	SkipIfUnavailable          *bool    `arg:"skip_if_unavailable" doc:"Go on when it cannot be reached."`
	SSLCheckCertPermissions    *bool    `arg:"ssl_check_cert_permissions" doc:"Check that certificate files are readable."`
	SSLcacert                  *string  `arg:"sslcacert" alias:"ca_cert" doc:"File of certificate authorities."`
	SSLclientcert              *string  `arg:"sslclientcert" alias:"client_cert" doc:"Client certificate file."`
	SSLclientkey               *string  `arg:"sslclientkey" alias:"client_key" doc:"Client key file."`
	SSLverify                  *bool    `arg:"sslverify" alias:"validate_certs" doc:"Verify the server's certificate."`
	Throttle                   *string  `arg:"throttle" doc:"Limit on the download rate."`
	Timeout                    *string  `arg:"timeout" doc:"Seconds to wait for a connection."`
	UIRepoidVars               *string  `arg:"ui_repoid_vars" doc:"Variables to show after its ID."`
	Username                   *string  `arg:"username" doc:"User name for the server."`
}

// given returns the settings that the task has, spelt as in the file.
func (s yumSettings) given() map[string]string {
	settings := map[string]string{}
	for field, v := range reflect.ValueOf(s).Fields() {
		if v.IsNil() {
			continue
		}
		key, _, _ := strings.Cut(field.Tag.Get("arg"), ",")
		if key == "description" {
			key = "name"
		}
		switch v := v.Interface().(type) {
		case *bool:
			settings[key] = spellFlag(v, "1", "0")
		case *string:
			settings[key] = strings.TrimSpace(*v)
		case []string:
			if settings[key] = strings.Join(v, " "); key == "baseurl" || key == "gpgkey" {
				settings[key] = strings.TrimSpace(strings.Join(v, "\n"))
			}
		}
	}
	return settings
}

func (m *yumRepository) Validate() error {
	switch {
	case strings.ContainsAny(m.ID, "\n\r"):
		return errors.New("a repository's name cannot hold a line break")
	case m.State == absent:
		return nil
	case m.BaseURL == nil && m.Mirrorlist == nil && m.Metalink == nil:
		return errors.New("state is present but any of the following are missing: baseurl, mirrorlist, metalink")
	case m.Description == nil:
		return errors.New("state is present but all of the following are missing: description")
	}
	return nil
}

func (m *yumRepository) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	old, err := hostfile.Read(ctx, task, hostfile.Join(m.Dir, cmp.Or(m.File, m.ID)+".repo"))
	if err == nil && !old.Exists {
		err = m.checkFolder(ctx, task)
	}
	if err != nil {
		return modules.Plan{}, err
	}
	sections, err := pyini.Parse(old.Path, string(old.Content), pyini.Options{})
	if err != nil {
		return modules.Plan{}, err
	}
	if defaults, _ := sections.Value(pyini.Defaults).(*value.Map); defaults.Len() == 0 {
		sections.Delete(pyini.Defaults)
	}
	before := renderRepositories(sections, true)
	sections.Delete(m.ID)
	if m.State == present {
		section, settings := value.NewMap(), m.given()
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			section.Set(key, settings[key])
		}
		sections.Set(m.ID, section)
	}
	batch, content := hostfile.NewBatch(task), old.Content
	after := renderRepositories(sections, true)
	if after != before {
		content = []byte(renderRepositories(sections, false))
		batch.Show(event.Diff{Before: before, After: after, BeforeHeader: old.Path, AfterHeader: old.Path})
	}
	if len(content) > 0 {
		_, err = batch.Store(ctx, old, content, m.Attrs, hostfile.Safeguards{})
	} else if after != before {
		batch.Add(old, old.Path+": holds only this repository, wanted absent", transport.Remove{Path: old.Path})
	}
	if err != nil {
		var failed modules.Plan
		if old.Exists {
			failed.Result.Set("path", old.Path)
			hostfile.Describe(&failed.Result, old)
		}
		return failed, err
	}
	diff := value.NewMap("before_header", old.Path, "before", before, "after_header", old.Path, "after", after)
	plan := batch.PlanAt(old.Path, "repo", m.ID, "state", m.State, "diff", diff)
	if m.Keepcache != nil {
		plan.Result.Warnings = append(plan.Result.Warnings, "keepcache has no effect with dnf, and ansible-core 2.20 refuses it")
	}
	return plan, nil
}

func (m *yumRepository) checkFolder(ctx context.Context, task *modules.Task) error {
	folder, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: m.Dir, Follow: true})
	if err == nil && !folder.IsDir() {
		return hostfile.Failf("Repo directory '%s' does not exist.", m.Dir)
	}
	return err
}

// renderRepositories writes a .repo file. Sorted, two files that mean the same come out equal.
func renderRepositories(sections *value.Map, sorted bool) string {
	keys := func(m *value.Map) []any {
		keys := m.Keys()
		if sorted {
			slices.SortFunc(keys, func(a, b any) int { return strings.Compare(value.Str(a), value.Str(b)) })
		}
		return keys
	}
	var text strings.Builder
	for _, id := range keys(sections) {
		fmt.Fprintf(&text, "[%s]\n", id)
		section, _ := sections.Value(id).(*value.Map)
		for _, key := range keys(section) {
			setting := value.Str(section.Value(key))
			if !sorted {
				setting = strings.ReplaceAll(setting, "\n", "\n\t")
			}
			fmt.Fprintf(&text, "%s = %s\n", key, setting)
		}
		text.WriteString("\n")
	}
	return text.String()
}
