package galaxy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// The files that describe a built collection and its content, and the one that describes a collection's source.
const manifestFile, filesFile, sourceFile = "MANIFEST.json", "FILES.json", "galaxy.yml"

var errNoMetadata = errors.New("it has neither " + manifestFile + " nor " + sourceFile)

// metadata describes a collection.
type metadata struct {
	name, version string
	dependencies  []dependency
	// info holds all the keys of galaxy.yml, or of the manifest's collection_info.
	info *value.Map
	// filesChecksum is the manifest's checksum of FILES.json.
	filesChecksum string
}

// dependency has a collection's name and a range of versions, or a repository and a commit.
type dependency struct{ name, version string }

func hasMetadata(dir string) bool {
	return exists(filepath.Join(dir, manifestFile)) || exists(filepath.Join(dir, sourceFile))
}

// readMetadata describes the collection in a folder, which may be built or a source.
func readMetadata(dir string) (metadata, error) {
	if file := filepath.Join(dir, manifestFile); exists(file) {
		data, err := readFile(file, manifestFile, mostYAML)
		if err != nil {
			return metadata{}, err
		}
		return parseManifest(data)
	}
	file, err := readYAML(filepath.Join(dir, sourceFile), filepath.Join(dir, sourceFile), nil)
	if errors.Is(err, os.ErrNotExist) {
		return metadata{}, errNoMetadata
	} else if err != nil {
		return metadata{}, err
	}
	info, _ := file.root.(*value.Map)
	return parseInfo(info, sourceFile)
}

func parseManifest(data []byte) (metadata, error) {
	parsed, err := value.ParseJSON(string(data))
	if err != nil {
		return metadata{}, fmt.Errorf("its %s is not JSON: %w", manifestFile, err)
	}
	manifest, _ := parsed.(*value.Map)
	info, _ := manifest.Value("collection_info").(*value.Map)
	m, err := parseInfo(info, manifestFile)
	files, _ := manifest.Value("file_manifest_file").(*value.Map)
	m.filesChecksum, _ = files.Value("chksum_sha256").(string)
	return m, err
}

// parseInfo checks the name and the version, since they become parts of paths.
func parseInfo(info *value.Map, file string) (m metadata, err error) {
	text := func(key string) string {
		text, _ := scalar(info.Value(key))
		return text
	}
	m = metadata{name: text("namespace") + "." + text("name"), version: cmp.Or(text("version"), anyVersion), info: info}
	switch {
	case !collectionName().MatchString(m.name):
		return m, fmt.Errorf("the namespace and name in its %s give %q, which is not the name of a collection", file, m.name)
	case m.version != anyVersion && !isVersion(m.version):
		return m, errorf("the version %q in its %s is not a semantic version", m.version, file).WithHint("write it like 1.2.0")
	}
	listed, isMap := info.Value("dependencies").(*value.Map)
	if !isMap && value.Truth(info.Value("dependencies")) {
		return m, fmt.Errorf("the dependencies in its %s must map names to versions", file)
	}
	for name, wanted := range listed.All() {
		version, ok := scalar(wanted)
		if !ok {
			return m, fmt.Errorf("the dependencies in its %s must map names to versions", file)
		}
		m.dependencies = append(m.dependencies, dependency{value.Str(name), version})
	}
	return m, nil
}

// collectionsRoot returns the folder ansible_collections of an entry in the collections path.
func collectionsRoot(path string) string {
	if filepath.Base(path) == "ansible_collections" {
		return path
	}
	return filepath.Join(path, "ansible_collections")
}

func collectionFolder(root, name string) string {
	return filepath.Join(root, strings.Replace(name, ".", "/", 1))
}

// installedCollection is a collection in the collections path. Its name is that of its folders.
type installedCollection struct {
	metadata
	root string
	// problem is why its metadata is missing or incomplete.
	problem error
}

func (c installedCollection) warning() diag.Warning {
	return diag.Warning{Msg: fmt.Sprintf("cannot tell the version of the collection in %s: %v", collectionFolder(c.root, c.name), c.problem)}
}

// findInstalled returns the collections in the folders of paths.
func findInstalled(paths []string) (found []installedCollection) {
	seen := map[string]bool{}
	for _, path := range paths {
		root := collectionsRoot(path)
		if seen[root] {
			continue
		}
		seen[root] = true
		namespaces, _ := os.ReadDir(root) // A folder that cannot be read has no collections to use.
		for _, namespace := range namespaces {
			entries, _ := os.ReadDir(filepath.Join(root, namespace.Name()))
			for _, entry := range entries {
				name := namespace.Name() + "." + entry.Name()
				if !collectionName().MatchString(name) || entry.Name() == "__pycache__" || !isFolder(collectionFolder(root, name)) {
					continue
				}
				m, err := readMetadata(collectionFolder(root, name))
				m.name, m.version = name, cmp.Or(m.version, anyVersion)
				found = append(found, installedCollection{m, root, err})
			}
		}
	}
	return found
}
