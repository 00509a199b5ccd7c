package hosthttp

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"mime"
	"os"
	"path"
	"strings"

	"goplay/internal/webclient"
	"goplay/modules/internal/hostfile"
)

// Download is a whole response body, kept on the controller in a file without a name.
// Its Source can be written to a host until Close is called.
type Download struct {
	hostfile.Source
	file *os.File
}

// Save reads a response's body to its end. One that is cut short is an error.
func Save(response *webclient.Response) (*Download, error) {
	file, err := os.CreateTemp("", "goplay-download-")
	if err != nil {
		return nil, err
	}
	download := &Download{file: file}
	download.Name = response.URL.String()
	sum := sha1.New()
	if err = os.Remove(file.Name()); err == nil {
		download.Size, err = io.Copy(io.MultiWriter(file, sum), response.Body)
	}
	if err != nil {
		download.Close()
		return nil, fmt.Errorf("the download of %s stopped after %d bytes: %w", download.Name, download.Size, err)
	}
	download.SHA1 = hex.EncodeToString(sum.Sum(nil))
	download.Open = func() (io.ReadCloser, error) { return io.NopCloser(download.Reader()), nil }
	return download, nil
}

// Reader reads the content from its start.
func (d *Download) Reader() *io.SectionReader { return io.NewSectionReader(d.file, 0, d.Size) }

// Close frees the content's space. The garbage collector does so for a plan that is never applied.
func (d *Download) Close() { _ = d.file.Close() }

// FileName is the name to save a response under in a folder. It never leads out of that folder.
func FileName(response *webclient.Response) string {
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition"))
	for _, name := range []string{parameters["filename"], response.URL.Path} {
		if base := path.Base(name); !strings.HasSuffix(name, "/") && base != "." && base != ".." {
			return base
		}
	}
	return "index.html"
}
