package picture

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/lazy"
)

// Delivery says what one run of a package manager may bring, replace or take away. The zero value may bring anything
// that a package can.
type Delivery struct {
	// Removes says that some of the paths are those of packages that go.
	Removes bool

	by *diag.Decider
	// unsure says that the package manager may not run, or may do something else.
	unsure bool
	// sizes has each path that the packages ship, with the file's size or else Folder. It is nil if they are not known.
	sizes map[string]int64
	// words has the names in the packages' scripts, and those of their configuration files. A script may make a file, a
	// user or a group of such a name.
	words map[string]bool
	// edited has the paths below /etc that the scripts name.
	edited map[string]bool
	// units has the names of the services that they ship.
	units map[string]bool
}

// Folder is the size of what is not a regular file.
const Folder = -1

var (
	word       = lazy.Regexp(`[\w][\w.+-]*`)
	configPath = lazy.Regexp(`/etc/[\w./+-]*\w`)
)

// Shipping returns the delivery of packages that hold these paths, and whose install scripts have this text.
func Shipping(sizes map[string]int64, scripts string) *Delivery {
	d := &Delivery{sizes: map[string]int64{}, words: map[string]bool{}, edited: map[string]bool{}, units: map[string]bool{}}
	for name, size := range sizes {
		for _, spelling := range withUsr(name) {
			d.sizes[spelling] = size
		}
		folder, base := path.Split(name)
		isUnit := strings.HasSuffix(folder, "/systemd/system/") || folder == "/etc/init.d/"
		if isUnit {
			d.units[UnitName(base)] = true
		}
		if isUnit || strings.HasPrefix(name, "/etc/") {
			d.words[base] = true
		}
	}
	for _, one := range word().FindAllString(scripts, -1) {
		d.words[one] = true
	}
	for _, name := range configPath().FindAllString(scripts, -1) {
		d.edited[name] = true
	}
	return d
}

// withUsr returns a path, and the one that it is on the many systems where its first folder is a link into /usr.
func withUsr(name string) []string {
	if top, _, _ := strings.Cut(name[1:], "/"); top == "bin" || top == "sbin" || strings.HasPrefix(top, "lib") {
		return []string{name, "/usr" + name}
	}
	return []string{name}
}

// Deliver notes what the task's packages may bring.
func (v *View) Deliver(d *Delivery) {
	v.locked(func() { v.deliver(d) })
}

func (v *View) deliver(d *Delivery) {
	d.by, d.unsure, v.delivered = v.task.Self, v.firstDoubt() != nil, true
	v.machine.deliveries = append(v.machine.deliveries, d)
}

func (d *Delivery) isListed() bool { return d.sizes != nil }

// usersOwn are the folders that packages keep out of.
var usersOwn = []string{"/home", "/root", "/tmp", "/var/tmp", "/mnt", "/media", "/usr/local", "/proc", "/sys", "/dev"}

func isBelow(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

func isForPackages(name string) bool {
	return !slices.ContainsFunc(usersOwn, func(folder string) bool { return isBelow(name, folder) })
}

// ships reports whether the packages are known to hold a regular file at the path.
func (d *Delivery) ships(name string) bool {
	size, ok := d.sizes[name]
	return ok && size != Folder
}

// bearsOn reports whether the packages may make a path that is missing, or may change one that is there.
func (d *Delivery) bearsOn(name string, missing, isFolder bool) bool {
	_, shipped := d.sizes[name]
	switch {
	case missing:
		return shipped || isForPackages(name) && (!d.isListed() || d.scriptsMayMake(name))
	case isFolder:
		return false
	}
	return d.ships(name) || d.edited[name] || slices.Contains(accountFiles, name)
}

// scriptsMayMake reports whether the scripts name a path's last part. Few packages use /opt or /srv, so there that
// counts only for one that does.
func (d *Delivery) scriptsMayMake(name string) bool {
	for _, folder := range []string{"/opt", "/srv"} {
		if _, shipped := d.sizes[folder]; isBelow(name, folder) && !shipped && !d.words[folder[1:]] {
			return false
		}
	}
	return d.words[path.Base(name)]
}

// Brings reports whether an earlier task is sure to install a package that holds the path.
func (v *View) Brings(name string) (brings bool) {
	v.locked(func() {
		for _, d := range v.machine.deliveries {
			if _, shipped := d.sizes[name]; shipped {
				brings = !d.unsure && !d.Removes
			}
		}
	})
	return brings
}

// addsTo reports whether the packages may add an entry to a folder.
func (d *Delivery) addsTo(folder string) bool {
	_, shipped := d.sizes[folder]
	return shipped || d.edited[folder] || !d.isListed() && isForPackages(folder)
}

// lacks reports whether the packages are known not to ship a file of that size, nor a folder, at the path.
func (d *Delivery) lacks(name string, size int64) bool {
	theirs, shipped := d.sizes[name]
	return d.isListed() && (!shipped || theirs != size && theirs != Folder)
}

func (m *machine) firstDelivery(test func(*Delivery) bool) *diag.Decider {
	if i := slices.IndexFunc(m.deliveries, test); i >= 0 {
		return m.deliveries[i].by
	}
	return nil
}

// bringsAccount returns a task that may make a user or a group of that name, or nil.
func (m *machine) bringsAccount(name string) *diag.Decider {
	return cmp.Or(m.unsure[name], m.firstDelivery(func(d *Delivery) bool { return !d.isListed() || d.words[name] }))
}

// bringsProgram returns a task whose packages may hold a program of that name, or nil.
func (m *machine) bringsProgram(name string) *diag.Decider {
	return m.firstDelivery(func(d *Delivery) bool {
		_, inBin := d.sizes["/usr/bin/"+path.Base(name)]
		_, inSbin := d.sizes["/usr/sbin/"+path.Base(name)]
		return inBin || inSbin || !d.isListed()
	})
}

// BringsUnit returns the task whose packages may install, restart or remove a service, or nil.
func (v *View) BringsUnit(name string, exists bool) (by *diag.Decider) {
	v.locked(func() {
		first := v.machine.firstDelivery
		if by = first(func(d *Delivery) bool { return d.units[UnitName(name)] }); by == nil && !exists {
			// A service that is missing may be another name, or an instance, of any that they ship.
			by = cmp.Or(first(func(d *Delivery) bool { return !d.isListed() }), first(func(d *Delivery) bool { return len(d.units) > 0 }))
		}
	})
	return by
}

// BringsPackages returns a task that installs packages which the plan could not list, or nil.
func (v *View) BringsPackages() (by *diag.Decider) {
	v.locked(func() { by = v.machine.firstDelivery(func(d *Delivery) bool { return !d.isListed() }) })
	return by
}

// UnitName adds the suffix of a service to a name that has none of systemd's.
func UnitName(name string) string {
	if slices.Contains(strings.Fields(".service .socket .timer .target .mount .automount .path .swap .slice .device .scope"), path.Ext(name)) {
		return name
	}
	return name + ".service"
}
