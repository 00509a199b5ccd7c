package galaxy

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

// origin is where a collection comes from. Its values are those of the key type.
type origin string

const (
	fromGalaxy  origin = "galaxy"
	fromGit     origin = "git"
	fromURL     origin = "url"
	fromFile    origin = "file"
	fromDir     origin = "dir"
	fromSubdirs origin = "subdirs"
)

var origins = []origin{fromGalaxy, fromGit, fromURL, fromFile, fromDir, fromSubdirs}

// collectionSpec asks for a collection, or for all those in a folder or repository.
type collectionSpec struct {
	origin origin
	// name may be empty unless the origin is Galaxy.
	name string
	// location is a path or a URL. For Galaxy, it is empty or chooses the server.
	location string
	versions versionRange
	// ref and folder choose a commit of a repository, and a folder in it.
	ref, folder string
	// signed says that the requirement lists signatures.
	signed bool
	pos    diag.Pos
}

// collectionEntry is a requirement as it was written.
type collectionEntry struct {
	name, version, source, kind string
	pos                         diag.Pos
}

var (
	collectionName = lazy.Regexp(`^[A-Za-z_]\w*\.[A-Za-z_]\w*$`)
	// nameAndRange matches acme.web:1.0.0 and acme.web>=1.0.0.
	nameAndRange = lazy.Regexp(`^(\w+\.\w+)\s*(?::|([=!<>]))(.*)$`)
)

func (d document) collection(item any, pos diag.Pos) (collectionSpec, error) {
	entry, isMap := item.(*value.Map)
	if !isMap {
		text, _ := scalar(item)
		return collectionEntry{name: text, pos: pos}.parse()
	}
	if err := onlyKeys(entry, "a collection", "name", "version", "source", "type", "signatures"); err != nil {
		return collectionSpec{}, err
	}
	e := collectionEntry{pos: entry.Pos()}
	if err := d.fields(entry, map[string]*string{"name": &e.name, "version": &e.version, "source": &e.source, "type": &e.kind}); err != nil {
		return collectionSpec{}, err
	}
	spec, err := e.parse()
	spec.signed = value.Truth(entry.Value("signatures"))
	return spec, err
}

func (e collectionEntry) parse() (spec collectionSpec, err error) {
	spec = collectionSpec{origin: origin(e.kind), location: e.source, pos: e.pos}
	if e.kind != "" && !slices.Contains(origins, spec.origin) {
		return spec, errorAt(e.pos, "a collection's type cannot be %s", e.kind).WithHint("choose from galaxy, git, url, file, dir, subdirs")
	}
	if m := nameAndRange().FindStringSubmatch(e.name); m != nil && e.version == "" && cmp.Or(spec.origin, fromGalaxy) == fromGalaxy {
		e.name, e.version = m[1], m[2]+m[3]
	}
	isName := collectionName().MatchString(e.name)
	switch {
	case e.name == "" && e.source == "":
		return spec, errorAt(e.pos, "a collection needs a name")
	case isName && cmp.Or(spec.origin, fromGalaxy) == fromGalaxy:
		spec.origin, spec.name = fromGalaxy, e.name
	case isName && e.source != "":
		spec.name = e.name
	case e.name != "" && e.source != "" && e.kind == "":
		return spec, errorAt(e.pos, "a collection with a source needs a name of the form NAMESPACE.NAME, or a type")
	default:
		spec.location = cmp.Or(e.source, e.name)
		if spec.origin = cmp.Or(spec.origin, guessOrigin(spec.location)); spec.origin == "" || spec.origin == fromGalaxy {
			return spec, errorAt(e.pos, "%q is not the name of a collection, a URL, or an existing file or folder", shown(spec.location)).
				WithHint("a name has the form NAMESPACE.NAME, in letters, digits and underscores")
		}
	}
	if spec.origin == fromGit {
		location, ref, _ := strings.Cut(strings.TrimPrefix(spec.location, "git+"), ",")
		spec.location, spec.folder, _ = strings.Cut(location, "#")
		if spec.ref, e.version = cmp.Or(ref, e.version), ""; spec.ref == anyVersion {
			spec.ref = ""
		}
	}
	if spec.versions, err = parseRange(e.version); err != nil {
		return spec, diag.At(e.pos, err)
	}
	return spec, nil
}

func guessOrigin(location string) origin {
	switch {
	case strings.HasPrefix(location, "git+") || strings.HasPrefix(location, "git@"):
		return fromGit
	case isWebURL(location):
		return fromURL
	case isFolder(location):
		return fromDir
	case exists(location):
		return fromFile
	}
	return ""
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
