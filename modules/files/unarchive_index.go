package files

import (
	"archive/tar"
	"archive/zip"
	"compress/bzip2"
	"compress/gzip"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"goplay/internal/transport"
	"goplay/modules/internal/hostfile"
)

// indexes lets all hosts share one reading of an archive. Its keys are checksums.
var indexes sync.Map

var errNotIndexed = errors.New("only the host's tool can tell what this archive holds")

// index returns what an archive on the controller holds, or nil if only the host's tool can tell.
func (j *unpacking) index() *contents {
	onlyStrips := len(j.ExtraOpts) == 0 || len(j.ExtraOpts) == 1 && j.strip > 0
	if j.archive.Open == nil || !onlyStrips || len(j.Include)+len(j.Exclude) > 0 {
		return nil
	}
	entry, _ := indexes.LoadOrStore(j.archive.SHA1, &archiveIndex{})
	index := entry.(*archiveIndex)
	if index.once.Do(func() { index.err = index.read(j.archive) }); index.err != nil || index.handler == "ZipArchive" && j.strip > 0 {
		return nil
	}
	content := &contents{handler: index.handler}
	position := map[string]int{}
	for _, entry := range index.entries {
		name := stripName(entry.name, j.strip)
		if entry.name = memberName(name, 0); entry.name == "" {
			continue
		}
		if index.handler == "ZipArchive" {
			entry.UID, entry.GID = j.account.UID, j.account.GID
		} else if j.account.UID != 0 {
			entry.Mode &^= uint32(j.account.Umask)
		}
		content.names = append(content.names, name)
		content.add(entry, position)
	}
	if len(content.names) == 0 {
		return nil
	}
	return content
}

// add appends a member after the folders that it implies, or replaces one of the same name.
func (c *contents) add(m member, position map[string]int) {
	if i, seen := position[m.name]; seen {
		if !m.implied {
			c.members[i] = m
		}
		return
	}
	if m.name != "." {
		c.add(member{File: transport.File{Exists: true, Type: fs.ModeDir}, name: path.Dir(m.name), implied: true}, position)
	}
	position[m.name] = len(c.members)
	c.members = append(c.members, m)
}

// archiveIndex lists an archive's entries, under the names that it has for them.
type archiveIndex struct {
	once    sync.Once
	err     error
	handler string
	entries []member
}

func (x *archiveIndex) read(archive hostfile.Source) error {
	opened, err := archive.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	file, ok := opened.(io.ReaderAt)
	if !ok {
		return errNotIndexed
	}
	magic := make([]byte, 3)
	if _, err := file.ReadAt(magic, 0); err != nil {
		return err
	}
	var plain io.Reader = opened
	switch x.handler = handlerFor(hex.EncodeToString(magic)); {
	case x.handler == "ZipArchive":
		return x.readZip(file, archive.Size)
	case x.handler == "TgzArchive":
		if plain, err = gzip.NewReader(opened); err != nil {
			return err
		}
	case string(magic) == "BZh":
		plain = bzip2.NewReader(opened)
	}
	return x.readTar(tar.NewReader(plain))
}

func (x *archiveIndex) readTar(archive *tar.Reader) error {
	sums := map[string]string{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		file := transport.File{
			Exists: true, Mode: uint32(header.Mode) & 0o7777, Modified: header.ModTime,
			UID: header.Uid, GID: header.Gid, Owner: header.Uname, Group: header.Gname,
		}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			continue
		case tar.TypeDir:
			file.Type = fs.ModeDir
		case tar.TypeSymlink:
			file.Type, file.LinkTarget = fs.ModeSymlink, header.Linkname
		case tar.TypeLink:
			file.Checksum = sums[header.Linkname]
		case tar.TypeReg:
			file.Checksum, err = sha1Of(archive)
			sums[header.Name] = file.Checksum
		}
		if err = errors.Join(err, x.record(header.Name, file)); err != nil {
			return err
		}
	}
}

func (x *archiveIndex) readZip(content io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return err
	}
	for _, entry := range archive.File {
		file := transport.File{Exists: true, Type: entry.Mode().Type(), Mode: uint32(entry.Mode().Perm()), Modified: entry.Modified}
		data, err := entry.Open()
		if err != nil {
			return err
		}
		if file.IsLink() {
			var target []byte
			target, err = io.ReadAll(io.LimitReader(data, 4096))
			file.LinkTarget = string(target)
		} else if file.IsRegular() {
			file.Checksum, err = sha1Of(data)
		}
		if err = errors.Join(err, data.Close(), x.record(entry.Name, file)); err != nil {
			return err
		}
	}
	return nil
}

func (x *archiveIndex) record(name string, file transport.File) error {
	const longestPath = 4096
	if file.Checksum == "" && !file.IsDir() && !file.IsLink() || len(name) > longestPath || slices.Contains(strings.Split(name, "/"), "..") {
		return errNotIndexed
	}
	x.entries = append(x.entries, member{File: file, name: name})
	return nil
}

func sha1Of(content io.Reader) (string, error) {
	sum := sha1.New()
	_, err := io.Copy(sum, content)
	return hex.EncodeToString(sum.Sum(nil)), err
}
