package packages

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
	"goplay/modules/internal/pgpkey"
)

var aptKeyDefinition = modules.Definition{
	Name:    "ansible.builtin.apt_key",
	Summary: "Adds or removes a key that apt trusts.",
	Notes:   "It needs neither gpg nor apt-key. Where apt-key is gone, a key goes to a file of its own in /etc/apt/trusted.gpg.d.",
	New:     func() modules.Module { return &aptKey{} },
}

type aptKey struct {
	ID            string `arg:"id" doc:"The key's ID or fingerprint. With it, a key that is there already is not fetched."`
	URL           string `arg:"url" excludes:"data,file,keyserver" doc:"Where to download the key."`
	Data          string `arg:"data" excludes:"file,keyserver" doc:"The key itself, armored."`
	File          string `arg:"file,path" excludes:"keyserver" doc:"File on the host that holds the key."`
	Keyserver     string `arg:"keyserver" doc:"HKP server to ask for the key with this id."`
	Keyring       string `arg:"keyring,path" doc:"The one keyring file to look in and to change."`
	State         string `arg:"state" default:"present" choices:"absent,present" doc:"Whether apt should trust the key."`
	ValidateCerts bool   `arg:"validate_certs" default:"true" doc:"Verify the server's certificate."`

	// hexID is ID in capitals, without 0x.
	hexID string
}

var keyIDPattern = lazy.Regexp(`^([0-9A-F]{8}|[0-9A-F]{16,})$`)

func normalKeyID(id string) string {
	return strings.TrimPrefix(strings.ToUpper(strings.Join(strings.Fields(id), "")), "0X")
}

func (m *aptKey) Validate() error {
	switch m.hexID = normalKeyID(m.ID); {
	case m.ID == "" && m.Keyserver != "":
		return hostfile.Failf("Missing key_id, required with keyserver.")
	case m.ID == "" && m.URL+m.Data+m.File == "":
		return errors.New("one of id, url, data and file is required")
	}
	return nil
}

// keyrings holds the keys in each of apt's keyring files.
type keyrings struct {
	aptFiles
	keys map[string][]pgpkey.Key
}

func (m *aptKey) readKeyrings(ctx context.Context, task *modules.Task) (keyrings, error) {
	patterns := []string{mainKeyring, keyringsFolder + "/*.gpg", keyringsFolder + "/*.asc"}
	if m.Keyring != "" {
		patterns = []string{literalPattern(m.Keyring)}
	}
	files, err := readAptFiles(ctx, task, patterns...)
	rings := keyrings{files, map[string][]pgpkey.Key{}}
	for path, content := range files.content {
		// apt, too, passes over a file that it cannot read.
		rings.keys[path], _ = pgpkey.Parse(content)
	}
	return rings, err
}

// current lists the keys that have not expired.
func (r keyrings) current() (keys []pgpkey.Key) {
	for _, path := range r.paths() {
		keys = append(keys, r.keys[path]...)
	}
	return slices.DeleteFunc(keys, func(k pgpkey.Key) bool { return k.Expired(time.Now()) })
}

// ids lists the keys' IDs, each cut to its last so many digits.
func (r keyrings) ids(digits int) []any {
	ids := []string{}
	for _, key := range r.current() {
		for _, id := range key.IDs() {
			ids = append(ids, id[max(len(id)-digits, 0):])
		}
	}
	return value.List(ids)
}

func (m *aptKey) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if m.ID != "" && !keyIDPattern().MatchString(m.hexID) {
		return modules.Plan{Result: modules.Result{Fields: value.NewMap("id", m.ID)}}, hostfile.Failf("Invalid key_id")
	}
	rings, err := m.readKeyrings(ctx, task)
	if err != nil {
		return modules.Plan{}, err
	}
	var offered []pgpkey.Key
	if m.ID == "" {
		if offered, err = m.fetchKeys(ctx, task); err != nil {
			return modules.Plan{}, err
		}
		m.hexID = offered[0].IDs()[0]
	}
	before, batch := rings.ids(len(m.hexID)), hostfile.NewBatch(task)
	var details func(context.Context) ([]modules.Step, error)
	switch {
	case m.State == absent:
		err = m.remove(ctx, task, batch, rings)
	case slices.ContainsFunc(rings.current(), m.matches):
	case offered != nil:
		err = m.add(ctx, task, batch, rings, offered)
	default:
		// As in Ansible, a key whose ID is given is fetched only to be added.
		err = changeKeyring(ctx, task, batch, cmp.Or(m.Keyring, mainKeyring), "key "+m.hexID+" is missing")
		details = func(ctx context.Context) ([]modules.Step, error) { return m.fetchAndAdd(ctx, task, rings) }
	}
	batch.Report("after", rings.ids(len(m.hexID)))
	plan := batch.Plan("id", cmp.Or(m.ID, m.hexID), "key_id", m.hexID, "short_id", m.hexID[len(m.hexID)-8:],
		"fp", m.hexID[max(len(m.hexID)-16, 0):], "before", before)
	if batch.Len() == 0 {
		plan.Reason = fmt.Sprintf("key %s is %s already", m.hexID, m.State)
	} else if details != nil {
		plan.Steps[0].Wanted, plan.Steps[0].Details = change.State{change.Presence: change.Present, change.Type: "file"}, details
	}
	return plan, err
}

func (m *aptKey) fetchAndAdd(ctx context.Context, task *modules.Task, rings keyrings) ([]modules.Step, error) {
	offered, err := m.fetchKeys(ctx, task)
	if err != nil {
		return nil, err
	}
	batch := hostfile.NewBatch(task)
	err = m.add(ctx, task, batch, rings, offered)
	batch.Report("after", rings.ids(len(m.hexID)))
	return batch.Steps(), err
}

// changeKeyring adds a step for a keyring file to the batch.
func changeKeyring(ctx context.Context, task *modules.Task, batch *hostfile.Batch, path, reason string, changes ...transport.Change) error {
	old, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: path})
	batch.Add(old, reason, changes...)
	return err
}

func (m *aptKey) matches(key pgpkey.Key) bool { return key.Has(m.hexID) }

func (m *aptKey) remove(ctx context.Context, task *modules.Task, batch *hostfile.Batch, rings keyrings) error {
	for _, path := range rings.paths() {
		if !slices.ContainsFunc(rings.keys[path], m.matches) {
			continue
		}
		rings.keys[path] = slices.DeleteFunc(rings.keys[path], m.matches)
		var edit transport.Change = transport.Rename{From: path, To: path + "~"}
		if len(rings.keys[path]) > 0 {
			edit = rings.save(path)
		}
		if err := changeKeyring(ctx, task, batch, path, fmt.Sprintf("%s: holds key %s, wanted absent", path, m.hexID), edit); err != nil {
			return err
		}
	}
	return nil
}

func (m *aptKey) add(ctx context.Context, task *modules.Task, batch *hostfile.Batch, rings keyrings, offered []pgpkey.Key) error {
	i := slices.IndexFunc(offered, m.matches)
	if i < 0 {
		return fmt.Errorf("what was fetched does not hold key %s, but %s", m.hexID, offered[0].Fingerprints[0])
	}
	if offered[i].Expired(time.Now()) {
		return fmt.Errorf("key %s expired on %s", m.hexID, offered[i].Expires.UTC().Format(time.DateOnly))
	}
	path := cmp.Or(m.Keyring, mainKeyring)
	if m.Keyring == "" && !rings.hasAptKey {
		// The releases that dropped apt-key no longer read the main keyring.
		path = keyringsFolder + "/" + offered[i].IDs()[0] + ".gpg"
	}
	if m.Keyserver != "" {
		offered = offered[i : i+1]
	}
	if len(bytes.TrimSpace(rings.content[path])) > 0 && rings.keys[path] == nil {
		return fmt.Errorf("%s is not a keyring that apt can read", path)
	}
	kept := slices.DeleteFunc(rings.keys[path], func(k pgpkey.Key) bool {
		return slices.ContainsFunc(offered, func(o pgpkey.Key) bool { return o.Has(k.Fingerprints[0]) })
	})
	rings.keys[path] = slices.Concat(kept, offered)
	return changeKeyring(ctx, task, batch, path, fmt.Sprintf("%s: key %s is missing", path, m.hexID), rings.save(path))
}

// save writes a keyring in the format that apt expects from its name, and keeps the old one as apt-key does.
func (r keyrings) save(path string) transport.Write {
	encode := pgpkey.Binary
	if strings.HasSuffix(path, ".asc") {
		encode = pgpkey.Armor
	}
	_, exists := r.content[path]
	r.content[path] = encode(r.keys[path])
	if !exists {
		return writeFile(path, r.content[path], new(uint32(0o644)))
	}
	write := writeFile(path, r.content[path], nil)
	write.Backup = path + "~"
	return write
}

func (m *aptKey) fetchKeys(ctx context.Context, task *modules.Task) (keys []pgpkey.Key, err error) {
	data := []byte(m.Data)
	switch {
	case m.URL != "":
		data, err = fetch(ctx, task.Host, m.URL, m.ValidateCerts)
	case m.Keyserver != "":
		data, err = fetch(ctx, task.Host, keyserverURL(m.Keyserver, m.hexID), m.ValidateCerts)
	case m.File != "":
		data, err = readHostFile(ctx, task.Host, m.File)
	case m.Data == "":
		err = hostfile.Failf("No key to add: give url, data, file or keyserver")
	}
	if err != nil {
		return nil, err
	}
	return pgpkey.Parse(data)
}

// keyserverURL is the HKP request for one key.
func keyserverURL(server, id string) string {
	if !isURL(server) {
		server = "hkp://" + server
	}
	address, err := url.Parse(server)
	if err != nil {
		return server
	}
	if address.Scheme == "hkp" && address.Port() == "" {
		address.Host += ":11371"
	}
	address.Scheme = strings.Replace(address.Scheme, "hkp", "http", 1)
	address.Path, address.RawQuery = "/pks/lookup", "op=get&options=mr&search=0x"+id
	return address.String()
}

// fetch downloads a small file as the host would.
func fetch(ctx context.Context, host transport.Host, address string, validateCerts bool) ([]byte, error) {
	const largest = 32 << 20
	download, err := hosthttp.Get(ctx, host, address, validateCerts)
	if err != nil {
		return nil, err
	}
	defer download.Close()
	if download.Size > largest {
		return nil, fmt.Errorf("the download has %d bytes, and a key may have %d", download.Size, largest)
	}
	return download.ReadAll()
}

func readHostFile(ctx context.Context, host transport.Host, path string) ([]byte, error) {
	var content bytes.Buffer
	err := host.Read(ctx, path, &content)
	return content.Bytes(), err
}
