package lookups

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"gopkg.in/yaml.v3"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/project/loader"
	"goplay/internal/value"
)

func environment(_ context.Context, c call) ([]any, error) {
	var options struct {
		undeclared
		Default any `arg:"default"`
	}
	if err := c.decode(&options); err != nil {
		return nil, err
	}
	if options.Default == nil {
		options.Default = ""
	}
	return c.eachText(func(term string) ([]any, error) {
		words := strings.Fields(term)
		if len(words) == 0 {
			return nil, errors.New("the name of an environment variable is empty")
		}
		if text, set := os.LookupEnv(words[0]); set {
			return []any{text}, nil
		}
		if options.Default == (value.Omit{}) {
			return nil, diag.Errorf(diag.Undefined, diag.Pos{}, "The environment variable '%s' is not set.", words[0])
		}
		return []any{options.Default}, nil
	})
}

// readsClockOrChance matches the usual commands whose output differs each time.
var readsClockOrChance = lazy.Regexp(`(^|[\s/;|&(])(date|uuidgen|pwgen|openssl rand)(\s|$|\))|/dev/u?random|\$RANDOM`)

func commandOutput(ctx context.Context, c call) ([]any, error) {
	return c.eachText(func(command string) ([]any, error) {
		if readsClockOrChance().MatchString(command) {
			c.env.AddMarks(value.Volatile)
		}
		output, err := c.shell(ctx, command)
		return []any{strings.TrimRightFunc(output, unicode.IsSpace)}, err
	})
}

func commandLines(ctx context.Context, c call) ([]any, error) {
	return c.eachText(func(command string) ([]any, error) {
		output, err := c.shell(ctx, command)
		if err != nil {
			return nil, err
		}
		return universalLines(output)
	})
}

// shell runs a command in the playbook's folder. Its standard error goes to the user, because it may ask for a
// passphrase.
func (c call) shell(ctx context.Context, command string) (string, error) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	output := limitedOutput{kill: kill}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.playbookDir(), &output, os.Stderr, 5*time.Second
	err := cmd.Run()
	text, tooLong := output.Text()
	if tooLong != nil {
		return "", fmt.Errorf("the command %q printed more than %d MiB", command, value.MaxTextBytes>>20)
	}
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return "", fmt.Errorf("the command %q returned %d", command, exit.ExitCode())
	}
	return text, err
}

// limitedOutput collects a command's output, and kills the command if it prints too much.
type limitedOutput struct {
	value.TextBuffer
	kill func()
}

func (o *limitedOutput) Write(data []byte) (int, error) {
	n, err := o.TextBuffer.Write(data)
	if err != nil {
		o.kill()
	}
	return n, err
}

func inventoryHostnames(_ context.Context, c call) ([]any, error) {
	var patterns []string
	for _, term := range flattenFully(nil, c.terms) {
		patterns = append(patterns, value.Str(term))
	}
	if len(patterns) == 0 {
		return nil, nil
	}
	hosts, err := c.env.Hosts(strings.Join(patterns, ","))
	return value.List(hosts), err
}

func configSettings(_ context.Context, c call) ([]any, error) {
	var options struct {
		undeclared
		OnMissing  string `arg:"on_missing" default:"error" choices:"error,warn,skip"`
		PluginType string `arg:"plugin_type,unsupported"`
		PluginName string `arg:"plugin_name,unsupported"`
		ShowOrigin bool   `arg:"show_origin,unsupported"`
	}
	if err := c.decode(&options); err != nil {
		return nil, err
	}
	return c.eachText(func(name string) ([]any, error) {
		if v, ok := c.env.Setting(name); ok {
			return []any{v}, nil
		}
		switch options.OnMissing {
		case "error":
			return nil, fmt.Errorf("goplay has no setting %s", name)
		case "warn":
			c.warn("goplay has no setting %s", name)
		}
		return nil, nil
	})
}

// followedVersions holds, for each collection that goplay has built in, the version whose behaviour goplay follows.
var followedVersions = map[string]string{
	"ansible.builtin":   "",
	"ansible.posix":     "2.1.0",
	"ansible.utils":     "6.0.1",
	"ansible.windows":   "3.3.0",
	"community.general": "12.4.0",
	"kubernetes.core":   "6.3.0",
}

var collectionName = lazy.Regexp(`^\w+\.\w+$`)

func collectionVersion(_ context.Context, c call) ([]any, error) {
	var options struct {
		undeclared
		NotFound  any    `arg:"result_not_found"`
		NoVersion string `arg:"result_no_version" default:"*"`
	}
	if err := c.decode(&options); err != nil {
		return nil, err
	}
	return c.eachText(func(name string) ([]any, error) {
		if !collectionName().MatchString(name) {
			return nil, fmt.Errorf("%q is not the name of a collection", name)
		}
		version, found, err := installedVersion(c.env.CollectionsPath(), name)
		if !found {
			version, found = followedVersions[name]
		}
		switch {
		case !found:
			return []any{options.NotFound}, err
		case version == "":
			return []any{options.NoVersion}, err
		}
		return []any{version}, err
	})
}

func installedVersion(roots []string, name string) (version string, found bool, err error) {
	for _, root := range roots {
		dir := filepath.Join(strings.TrimSuffix(root, "/ansible_collections"), "ansible_collections", strings.Replace(name, ".", "/", 1))
		if _, err := os.Stat(dir); err != nil {
			continue
		}
		var metadata struct {
			Version string
			Info    struct{ Version string } `yaml:"collection_info"`
		}
		for _, file := range []string{"MANIFEST.json", "galaxy.yml"} {
			if content, unreadable := loader.ReadFile(filepath.Join(dir, file)); unreadable == nil {
				err = yaml.Unmarshal(content, &metadata)
				break
			}
		}
		return metadata.Info.Version + metadata.Version, true, err
	}
	return "", false, nil
}
