package modulecases

import (
	"embed"
	"regexp"
)

// A Family is a group of modules whose cases need the same kind of host, and are watched in the same way.
type Family struct {
	Name string
	// Place says where its cases may run.
	Place Place
	// Share is its part of a run's cases, in hundredths. The slowest modules have the smallest.
	Share int

	// programs maps each program that the family needs on this machine to its Debian package.
	programs map[string]string
	// packages are installed in a throwaway machine.
	packages   []string
	generators []generator
	// These scripts run once for a batch: reset removes what earlier cases left outside their folders, prepare runs before
	// the cases' Setup, and finish between that and their Later.
	reset, prepare, finish string
	// watched lists the paths that a snapshot holds, beside the cases' folders.
	watched []string
	// probe is a script that prints the state which is not in files. A line belongs to the case whose ID it holds.
	probe string
	// bookkeeping matches the paths that the system's own tools rewrite as they please. Only --check must leave them alone.
	bookkeeping *regexp.Regexp
	// arbitrary lists what two correct runs may choose differently, such as a new user's number.
	arbitrary []rewrite
}

//go:embed scripts/*.sh
var scripts embed.FS

// script returns the text of one of the families' scripts.
func script(name string) string {
	text, err := scripts.ReadFile("scripts/" + name + ".sh")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// A Place is a kind of host.
type Place string

const (
	// Here is a scratch folder on this machine.
	Here Place = "here"
	// InMachine is a throwaway machine.
	InMachine Place = "machine"
	// InNamespace is a host with a network namespace of its own.
	InNamespace Place = "namespace"
	// BesideCluster is this machine with a throwaway Kubernetes API server.
	BesideCluster Place = "cluster"
)

// Families lists all that there are.
var Families = []*Family{
	&files, &edits, &archives, &reading, &certificates,
	&unprivileged, &commands, &accounts, &packages, &sources, &services, &system, &network,
	&databases,
	&packetFilter, &firewalld, &firewalldOffline,
	&selinux,
	&kubernetes,
}

type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

func replacing(pattern, with string) rewrite { return rewrite{regexp.MustCompile(pattern), with} }

func rewritten(text string, rewrites []rewrite) string {
	for _, r := range rewrites {
		text = r.pattern.ReplaceAllString(text, r.with)
	}
	return text
}
