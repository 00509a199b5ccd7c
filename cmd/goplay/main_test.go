package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
)

// buildDir holds the binaries that the tests run.
var buildDir string

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	var err error
	if buildDir, err = os.MkdirTemp("", "goplay-build"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

var (
	// buildHere has the race detector if the tests have it.
	buildHere = sync.OnceValues(func() (string, error) {
		info, _ := debug.ReadBuildInfo()
		race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
		return build("here", nil, fmt.Sprint("-race=", race))
	})
	// buildStatic runs on any Linux machine.
	buildStatic = sync.OnceValues(func() (string, error) { return build("static", []string{"CGO_ENABLED=0"}) })
)

func build(flavour string, env []string, flags ...string) (string, error) {
	path := filepath.Join(buildDir, flavour, "goplay")
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{"."})...)
	cmd.Env = append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
}

func binary(t testing.TB, build func() (string, error)) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
