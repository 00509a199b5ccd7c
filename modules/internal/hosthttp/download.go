package hosthttp

import (
	"fmt"
	"io"
	"mime"
	"path"
	"strings"

	"goplay/internal/host/webclient"
	"goplay/internal/lazy"
	"goplay/modules/internal/hostfile"
)

// Download is a whole response body, kept on the controller in a file without a name.
// Its Source can be written to a host until Close is called.
type Download = hostfile.Spooled

// Save reads a response's body to its end. One that is cut short is an error.
func Save(response *webclient.Response) (*Download, error) {
	download, err := hostfile.Spool(response.URL.String(), func(to io.Writer) error {
		_, err := io.Copy(to, response.Body)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the download of %s stopped after %d bytes: %w", download.Name, download.Size, err)
	}
	return download, nil
}

// looseFileName finds the name in a Content-Disposition that breaks the rules, as one with a space but no quotes does.
var looseFileName = lazy.Regexp(`(?i)\bfilename\s*=\s*"?([^";]*[^";\s])`)

// FileName is the name to save a response under in a folder: the one that it suggests, or else the end of urlPath.
// It never leads out of that folder.
func FileName(response *webclient.Response, urlPath string) string {
	disposition := response.Header.Get("Content-Disposition")
	_, parameters, err := mime.ParseMediaType(disposition)
	if loose := looseFileName().FindStringSubmatch(disposition); err != nil && loose != nil {
		parameters = map[string]string{"filename": loose[1]}
	}
	for _, name := range []string{parameters["filename"], urlPath} {
		if base := path.Base(name); !strings.HasSuffix(name, "/") && base != "." && base != ".." {
			return base
		}
	}
	return "index.html"
}
