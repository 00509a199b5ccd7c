package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"goplay/executor"
	"goplay/internal/output/report"
	"goplay/internal/project/config"
	"goplay/internal/value"
)

// flagChoices are the values offered for flags that take one of a few words.
var flagChoices = map[string][]string{
	"connection":    {"ssh", "local"},
	"become-method": {"sudo", "su", "doas"},
	"run-once":      {"first_eligible", "first_host"},
	"generate":      {"man", "bash", "zsh", "fish"},
}

// isCompletionRequest reports whether a completion script is calling, with a command line that is only half typed.
func isCompletionRequest(args []string) bool {
	return len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

// complete answers a completion script. The last argument is the word that is being typed.
func (s *session) complete(table *command, program string, args []string) error {
	if len(args) < 2 {
		return usageError{errors.New("name the word to complete")}
	}
	last := len(args) - 1
	chosen := table.choose(program, args[1:last])
	parser, _ := s.newParser(chosen)
	parser.Run = func(*cobra.Command, []string) {}
	parser.ValidArgsFunction = func(_ *cobra.Command, operands []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(operands) > 0 || chosen.run != nil && len(chosen.args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		offers := completeLast(typed, "", chosen.actionNames())
		if len(offers) > 0 && chosen.run != nil {
			// The shell offers files only when goplay offers nothing, and a playbook may start like a command.
			entries, _ := os.ReadDir(".")
			for _, entry := range entries {
				if extension := filepath.Ext(entry.Name()); entry.IsDir() || extension == ".yml" || extension == ".yaml" {
					offers = append(offers, entry.Name())
				}
			}
		}
		return completeLast(typed, "", offers), cobra.ShellCompDirectiveDefault
	}
	offerCompletions(parser, &s.options, s.config)
	parser.SetArgs(slices.Concat(args[:1], chosen.args, args[last:]))
	return parser.Execute()
}

// offerCompletions tells cobra the flags' values. It fills o and c from the words typed so far.
func offerCompletions(command *cobra.Command, o *options, c *config.Config) {
	fromProject := func(separators string, list func(context.Context, executor.Options, []string) []string) cobra.CompletionFunc {
		return func(command *cobra.Command, playbooks []string, typed string) ([]string, cobra.ShellCompDirective) {
			run, err := readQuietly(command, *o, c)
			if err != nil {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return completeLast(typed, separators, list(command.Context(), run, playbooks)), cobra.ShellCompDirectiveNoFileComp
		}
	}
	offers := map[string]cobra.CompletionFunc{
		"limit": fromProject(",:!&", hostsAndGroups), "tags": fromProject(",", tagsOf), "skip-tags": fromProject(",", tagsOf),
	}
	for name, choices := range flagChoices {
		offers[name] = cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	}
	for name, offer := range offers {
		if command.Flags().Lookup(name) != nil {
			cobra.CheckErr(command.RegisterFlagCompletionFunc(name, offer))
		}
	}
}

// readQuietly reads the inventory as --list-tags does, but prints nothing and asks for no password.
func readQuietly(command *cobra.Command, o options, c *config.Config) (executor.Options, error) {
	o.listTags, o.limit = true, ""
	if err := o.apply(command.Flags(), c); err != nil {
		return executor.Options{}, err
	}
	prompts := func(id string) bool {
		return strings.HasPrefix(id[strings.IndexByte(id, '@')+1:], "prompt")
	}
	o.vaultIDs, c.VaultIdentities = slices.DeleteFunc(o.vaultIDs, prompts), slices.DeleteFunc(c.VaultIdentities, prompts)
	c.AskVaultPass, c.Tags, c.SkipTags = false, []string{"all", "never"}, nil
	s := &session{flags: command.Flags(), options: o, config: c, report: &outputs{display: report.NewText(report.Options{Stdout: io.Discard, Stderr: io.Discard})}}
	return s.wire(command.Context())
}

func hostsAndGroups(_ context.Context, run executor.Options, _ []string) (names []string) {
	for _, host := range run.Inventory.Hosts() {
		names = append(names, host.Name)
	}
	for group := range run.Inventory.Groups().All() {
		names = append(names, value.Str(group))
	}
	return names
}

// tagsOf lists the playbooks' tags. It ignores a playbook that cannot be read, since completion must not print errors.
func tagsOf(ctx context.Context, run executor.Options, paths []string) (tags []string) {
	runner := executor.New(run)
	defer runner.Close()
	for _, path := range paths {
		playbook, err := runner.Load(path)
		if err != nil {
			continue
		}
		plays, _ := runner.Outline(ctx, playbook)
		for _, play := range plays {
			tags = append(tags, play.Tags...)
			for _, task := range play.Tasks {
				tags = append(tags, task.Tags...)
			}
		}
	}
	return tags
}

// completeLast completes the last entry of a list. Cobra's bash script lets the shell expand each answer, so names that
// contain the shell's special characters are not offered.
func completeLast(typed, separators string, names []string) (offers []string) {
	start := strings.LastIndexAny(typed, separators) + 1
	for _, name := range names {
		if strings.HasPrefix(name, typed[start:]) && !strings.ContainsAny(name, "$`\\\"'(){}<>;|\t\r\n\x1b") {
			offers = append(offers, typed[:start]+name)
		}
	}
	slices.Sort(offers)
	return slices.Compact(offers)
}
