package ansiblebridge

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/lazy"
)

// ansibleCommand is the command through which the installed Ansible is found.
const ansibleCommand = "ansible"

// ControllerPython returns the Python that Ansible is installed in, which has the libraries that modules
// need on localhost. Without Ansible it is any Python 3. It starts no program.
func ControllerPython() string {
	if program, err := FindProgram(ansibleCommand); err == nil {
		if python := pythonOf(program); python != nil {
			return python[0]
		}
	}
	if python, err := exec.LookPath("python3"); err == nil {
		return python
	}
	return "/usr/bin/python3"
}

var pythonInVersion = lazy.Regexp(`(?m)^\s*python version = .*\((/.+)\)\s*$`)

// findAnsiblePython returns the command line of the Python that Ansible is installed in.
func findAnsiblePython(ctx context.Context) ([]string, error) {
	program, err := FindProgram(ansibleCommand)
	if err != nil {
		return nil, errNoAnsible
	}
	if python := pythonOf(program); python != nil {
		return python, nil
	}
	// Version managers wrap the command in a shell script, so ask Ansible itself.
	output, err := exec.CommandContext(ctx, program, "--version").CombinedOutput()
	match := pythonInVersion().FindSubmatch(output)
	if err != nil || match == nil {
		return nil, fmt.Errorf("%s --version does not name its Python: %s", program, lastLine(string(output)))
	}
	return []string{string(match[1])}, nil
}

// pythonOf returns the Python, with its flags, that a script's first line names, or nil.
func pythonOf(script string) []string {
	file, err := os.Open(script)
	if err != nil {
		return nil
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n') // a file without a short first line names nothing
	words := shebang(line)
	i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(filepath.Base(word), "python") })
	if i < 0 {
		return nil
	}
	if words[i], err = exec.LookPath(words[i]); err != nil {
		return nil
	}
	return words[i:]
}

// shebang returns the words of a script's #! line.
func shebang(script []byte) []string {
	line, _, _ := strings.Cut(string(script), "\n")
	if command, ok := strings.CutPrefix(line, "#!"); ok {
		return strings.Fields(command)
	}
	return nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
