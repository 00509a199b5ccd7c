package network

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blake2s"

	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/internal/lazy"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

// checksum is what a download must hash to. The zero value accepts anything.
type checksum struct{ algorithm, digest string }

var (
	// hostAlgorithms are those that a host's own programs know.
	hostAlgorithms = []string{"md5", "sha1", "sha224", "sha256", "sha384", "sha512"}
	algorithms     = map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
		"sha3_224": func() hash.Hash { return sha3.New224() }, "sha3_256": func() hash.Hash { return sha3.New256() },
		"sha3_384": func() hash.Hash { return sha3.New384() }, "sha3_512": func() hash.Hash { return sha3.New512() },
		"blake2b": unkeyed(blake2b.New512), "blake2s": unkeyed(blake2s.New256),
	}
	nonWord   = lazy.Regexp(`\W+`)
	hexDigits = lazy.Regexp(`^[0-9a-f]+$`)
	// A list of digests has lines in the style of sha256sum, or of BSD's sha256.
	gnuDigestLine = lazy.Regexp(`^(\S+)\s+\*?(.+)$`)
	bsdDigestLine = lazy.Regexp(`^[\w-]+ ?\((.+)\) ?= (\S+)$`)
)

func unkeyed(keyed func(key []byte) (hash.Hash, error)) func() hash.Hash {
	return func() hash.Hash {
		h, _ := keyed(nil) // only a key that is too long is an error
		return h
	}
}

func (c checksum) isKnownToHosts() bool {
	return c.algorithm == "" || slices.Contains(hostAlgorithms, c.algorithm)
}

// inspect is inspectDest with the checksum's algorithm. For one that hosts lack, the file passes through the controller.
func (c checksum) inspect(ctx context.Context, task *modules.Task, path string) (transport.File, error) {
	if c.isKnownToHosts() {
		return inspectDest(ctx, task, path, c.algorithm)
	}
	file, err := inspectDest(ctx, task, path, "")
	if err != nil || !file.IsRegular() {
		return file, err
	}
	h := algorithms[c.algorithm]()
	err = task.Host.Read(ctx, path, h)
	file.Checksum = hex.EncodeToString(h.Sum(nil))
	return file, err
}

func (f *fetch) wantedChecksum(ctx context.Context) (checksum, error) {
	if f.Checksum == "" {
		return checksum{}, nil
	}
	algorithm, digest, ok := strings.Cut(f.Checksum, ":")
	if !ok {
		return checksum{}, hostfile.Failf("The checksum parameter has to be in format <algorithm>:<checksum>")
	}
	if algorithms[algorithm] == nil {
		return checksum{}, fmt.Errorf("the checksum's algorithm must be one of %s, got %s",
			strings.Join(slices.Sorted(maps.Keys(algorithms)), ", "), algorithm)
	}
	if strings.Contains(digest, "://") {
		var err error
		if digest, err = f.listedDigest(ctx, digest); err != nil {
			return checksum{}, err
		}
	}
	if digest = strings.ToLower(nonWord().ReplaceAllString(digest, "")); !hexDigits().MatchString(digest) {
		return checksum{}, hostfile.Failf("The checksum format is invalid")
	}
	return checksum{algorithm, digest}, nil
}

func (f *fetch) listedDigest(ctx context.Context, listURL string) (string, error) {
	response, err := f.request(ctx, http.MethodGet, listURL, transport.File{})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	list, err := response.ReadAll()
	if err != nil {
		return "", err
	}
	var name, unescaped string
	if target, err := url.Parse(f.URL); err == nil {
		name, unescaped = hostfile.Base(target.EscapedPath()), hostfile.Base(target.Path)
	}
	if digest := cmp.Or(findDigest(string(list), name), findDigest(string(list), unescaped)); digest != "" {
		return digest, nil
	}
	f.unlisted = true
	return "", hostfile.Failf("Unable to find a checksum for file '%s' in '%s'", name, webclient.Redact(listURL))
}

// findDigest returns the digest that a list has for a file, or "".
func findDigest(list, name string) string {
	list = strings.TrimPrefix(list, "\ufeff")
	if words := strings.Fields(list); len(words) == 1 {
		return words[0]
	}
	for line := range strings.Lines(list) {
		line = strings.TrimSpace(line)
		var digest, file string
		if parts := bsdDigestLine().FindStringSubmatch(line); parts != nil {
			digest, file = parts[2], parts[1]
		} else if parts := gnuDigestLine().FindStringSubmatch(line); parts != nil {
			digest, file = parts[1], parts[2]
		}
		if digest != "" && strings.TrimLeft(file, "./") == strings.TrimLeft(name, ".") {
			return digest
		}
	}
	return ""
}

func (c checksum) verify(download *hosthttp.Download, dest string) error {
	if c.digest == "" {
		return nil
	}
	h := algorithms[c.algorithm]()
	if _, err := io.Copy(h, download.Reader()); err != nil {
		return err
	}
	return c.compare(hex.EncodeToString(h.Sum(nil)), dest)
}

func (c checksum) compare(got, dest string) error {
	if got != c.digest {
		return hostfile.Failf("The checksum for %s did not match %s; it was %s.", dest, c.digest, got)
	}
	return nil
}
