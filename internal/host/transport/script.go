package transport

import (
	"fmt"
	"slices"
	"strings"
)

// longestArgument stays below 4,096 bytes, because sudo's log_subcmds kills a program that has an argument of that length.
const longestArgument = 4000

// Script returns the command line that runs shell code of goplay's own, which gets args as $1 and on.
func Script(code string, args ...string) []string {
	if len(code) <= longestArgument {
		return append([]string{"/bin/sh", "-c", code, "sh"}, args...)
	}
	var pieces []string
	var joined strings.Builder
	for piece := range slices.Chunk([]byte(code), longestArgument) {
		pieces = append(pieces, string(piece))
		fmt.Fprintf(&joined, "${%d}", len(pieces))
	}
	return slices.Concat([]string{"/bin/sh", "-c", fmt.Sprintf(`eval "shift %d; %s"`, len(pieces), &joined), "sh"}, pieces, args)
}

// scriptOf takes apart a command line that Script has made.
func scriptOf(argv []string) (code string, args []string, ok bool) {
	if len(argv) < 4 || argv[0] != "/bin/sh" || argv[1] != "-c" || argv[3] != "sh" {
		return "", nil, false
	}
	return argv[2], argv[4:], true
}
