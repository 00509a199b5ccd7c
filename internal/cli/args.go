package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"goplay/internal/diag"
	"goplay/internal/lazy"
)

// spelling reads a command line as Python's argparse does, where that differs from pflag.
type spelling struct {
	flags *pflag.FlagSet
	// abbreviable lists the flags that may be shortened to any unambiguous prefix.
	abbreviable []string
	// aliases maps other spellings to the flags' own names.
	aliases map[string]string
}

// normalize expands abbreviated long flags, and refuses a flag where a value is expected. Otherwise, with an empty
// shell variable, `-e $VARS --check` would become a real run.
func (s spelling) normalize(args []string) ([]string, error) {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		var hungry *pflag.Flag
		var err error
		switch {
		case strings.HasPrefix(args[i], "--"):
			args[i], hungry, err = s.long(args[i])
		case strings.HasPrefix(args[i], "-"):
			hungry = s.short(args[i])
		}
		if err != nil {
			return nil, err
		}
		if hungry != nil {
			if i++; i == len(args) || s.looksLikeFlag(args[i]) {
				return nil, fmt.Errorf("--%s needs a value", hungry.Name)
			}
		}
	}
	return args, nil
}

// long expands an abbreviated long flag. It also returns the flag if that takes the next argument as its value.
func (s spelling) long(arg string) (string, *pflag.Flag, error) {
	written, given, hasValue := strings.Cut(arg[2:], "=")
	flag, err := s.find(written)
	switch {
	case err != nil:
		return "", nil, err
	case hasValue && flag.NoOptDefVal != "":
		return "", nil, fmt.Errorf("--%s takes no value", flag.Name)
	case hasValue:
		return "--" + flag.Name + "=" + given, nil, nil
	case flag.NoOptDefVal != "":
		return "--" + flag.Name, nil, nil
	}
	return "--" + flag.Name, flag, nil
}

func (s spelling) find(written string) (*pflag.Flag, error) {
	if flag := s.flags.Lookup(cmp.Or(s.aliases[written], written)); flag != nil {
		return flag, nil
	}
	var matches []string
	for _, name := range slices.Concat(s.abbreviable, slices.Collect(maps.Keys(s.aliases))) {
		if strings.HasPrefix(name, written) {
			matches = append(matches, cmp.Or(s.aliases[name], name))
		}
	}
	slices.Sort(matches)
	switch matches = slices.Compact(matches); len(matches) {
	case 0:
		var names []string
		s.flags.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		return nil, diag.Errorf(diag.Usage, diag.Pos{}, "unknown flag --%s", written).WithHint(diag.DidYouMean("--"+written, names))
	case 1:
		return s.flags.Lookup(matches[0]), nil
	}
	return nil, fmt.Errorf("--%s could mean --%s", written, strings.Join(matches, " or --"))
}

// short returns the last flag of a cluster such as -bKe, if that takes the next argument as its value.
func (s spelling) short(arg string) *pflag.Flag {
	for i := 1; i < len(arg); i++ {
		if flag := s.flags.ShorthandLookup(arg[i : i+1]); flag == nil || flag.NoOptDefVal == "" {
			if i == len(arg)-1 {
				return flag
			}
			break
		}
	}
	return nil
}

var negativeNumber = lazy.Regexp(`^-\.?\d`)

// looksLikeFlag is false for text with a space in it, such as '-o ForwardAgent=yes'.
func (s spelling) looksLikeFlag(arg string) bool {
	if name, _, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, "--") && s.flags.Lookup(name[2:]) != nil {
		return true
	}
	return len(arg) > 1 && arg[0] == '-' && !strings.Contains(arg, " ") && !negativeNumber().MatchString(arg)
}
