package facts

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

const blockFolder = "/sys/block/"

var (
	chosenScheduler = lazy.Regexp(`\[(.*)\]`)
	pciAddress      = lazy.Regexp(`[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]`)
	linkKinds       = []string{"ids", "uuids", "labels", "masters"}
)

// disks holds a snapshot's block devices. They are indexed, so that the cost for each stays the same on a host with
// thousands.
type disks struct {
	*snapshot
	// names holds, by kind of link and then by device, the device's other names.
	names      map[string]*value.Map
	partitions map[string][]string
}

func (s *snapshot) disks() disks {
	d := disks{snapshot: s, names: map[string]*value.Map{}, partitions: map[string][]string{}}
	for _, kind := range linkKinds {
		d.names[kind] = value.NewMap()
		folder := "/dev/disk/by-" + strings.TrimSuffix(kind, "s") + "/"
		for _, name := range below(s.links, folder) {
			push(d.names[kind], path.Base(s.links[folder+name]), name)
		}
	}
	for _, entry := range below(s.paths, blockFolder) {
		device, holder, _ := strings.Cut(entry, "/holders/")
		push(d.names["masters"], path.Base(device), holder)
	}
	for _, file := range below(s.files, blockFolder) {
		if partition, ok := strings.CutSuffix(file, "/start"); ok {
			d.partitions[path.Dir(partition)] = append(d.partitions[path.Dir(partition)], path.Base(partition))
		}
	}
	return d
}

func (d disks) deviceFacts(facts *value.Map) {
	devices, links := value.NewMap(), value.NewMap()
	for _, name := range below(d.links, blockFolder) {
		devices.Set(name, d.describe(name))
	}
	for _, kind := range linkKinds {
		links.Set(kind, d.names[kind])
	}
	add(facts, "devices", devices, "device_links", links)
}

func (d disks) describe(name string) *value.Map {
	folder := blockFolder + name + "/"
	device := value.NewMap("virtual", 1, "links", d.linksOf(name))
	for _, key := range []string{"vendor", "model", "sas_address", "sas_device_handle"} {
		device.Set(key, nil)
		addText(device, key, d.file(folder+"device/"+key))
	}
	addText(device, "serial", cmp.Or(d.file(folder+"device/serial"), d.file(folder+"serial")))
	sectorSize := cmp.Or(d.file(folder+"queue/logical_block_size"), "512")
	partitions := value.NewMap()
	for _, partition := range d.partitions[name] {
		sectors := number(d.file(folder + partition + "/size"))
		partitions.Set(partition, value.NewMap("links", d.linksOf(partition), "start", d.file(folder+partition+"/start"),
			"sectors", sectors, "sectorsize", number(sectorSize), "size", humanSize(sectors), "uuid", d.uuid(partition, nil),
			"holders", d.holders(partition)))
	}
	scheduler := ""
	if m := chosenScheduler().FindStringSubmatch(d.file(folder + "queue/scheduler")); m != nil {
		scheduler = m[1]
	}
	sectors := number(d.file(folder + "size"))
	add(device, "removable", d.file(folder+"removable"), "support_discard", d.file(folder+"queue/discard_granularity"),
		"partitions", partitions, "rotational", d.file(folder+"queue/rotational"), "scheduler_mode", scheduler,
		"sectors", sectors, "sectorsize", sectorSize, "size", humanSize(sectors), "host", d.controller(name), "holders", d.holders(name))
	for _, id := range d.namesOf("ids", name) {
		if wwn, ok := strings.CutPrefix(id.(string), "wwn-"); ok {
			device.Set("wwn", wwn)
		}
	}
	return device
}

func (d disks) namesOf(kind, device string) []any {
	names, _ := d.names[kind].Value(device).([]any)
	return append([]any{}, names...)
}

func (d disks) linksOf(device string) *value.Map {
	links := value.NewMap()
	for _, kind := range linkKinds {
		links.Set(kind, d.namesOf(kind, device))
	}
	return links
}

func (d disks) uuid(device string, unknown any) any {
	return append(d.namesOf("uuids", device), unknown)[0]
}

// holders names the mapped devices that are built on this one.
func (d disks) holders(device string) []any {
	holders := []any{}
	for _, holder := range d.namesOf("masters", device) {
		if name := holder.(string); strings.HasPrefix(name, "dm-") {
			holders = append(holders, cmp.Or(d.file(blockFolder+name+"/dm/name"), name))
		}
	}
	return holders
}

// controller is lspci's description of what the device is attached to.
func (d disks) controller(device string) string {
	addresses := pciAddress().FindAllString(d.links[blockFolder+device], -1)
	if len(addresses) == 0 {
		return ""
	}
	_, rest, _ := strings.Cut(d.sections["lspci"], addresses[len(addresses)-1]+" ")
	description, _, _ := strings.Cut(rest, "\n")
	return description
}

// humanSize formats a size given in Linux's sectors, which are always 512 bytes, whatever the device's own sector size.
func humanSize(sectors int) string {
	size, units := float64(sectors)*512, []string{"Bytes", "KB", "MB", "GB", "TB", "PB", "EB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.2f %s", size, units[0])
}

func (d disks) mounts() []any {
	sizes, bound := map[string][]string{}, map[string]bool{}
	for line := range strings.Lines(d.sections["sizes"]) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 7); len(fields) == 7 {
			sizes[fields[6]] = fields
		}
	}
	for _, line := range lines(d.file("/proc/self/mountinfo")) {
		bound[field(line, 4)] = field(line, 3) != "/"
	}
	// Of several mounts on one folder, the last hides the others.
	byPoint := value.NewMap()
	for _, line := range lines(d.file("/proc/mounts")) {
		f := strings.Fields(line)
		if len(f) < 6 || f[2] == "none" || !strings.ContainsAny(f[0][:1], `/\`) && !strings.Contains(f[0], ":/") {
			continue
		}
		device, point, options := unescape(f[0]), unescape(f[1]), f[3]
		if bound[f[1]] {
			options += ",bind"
		}
		mount := value.NewMap("mount", point, "device", device, "fstype", f[2], "options", options, "dump", number(f[4]), "passno", number(f[5]))
		if size := sizes[point]; size != nil {
			unit, blocks, free, inodes, freeInodes := number(size[1]), number(size[2]), number(size[3]), number(size[4]), number(size[5])
			add(mount, "size_total", unit*blocks, "size_available", unit*free, "block_size", number(size[0]), "block_total", blocks,
				"block_available", free, "block_used", blocks-free, "inode_total", inodes, "inode_available", freeInodes, "inode_used", inodes-freeInodes)
		}
		mount.Set("uuid", d.uuid(path.Base(cmp.Or(d.links[device], device)), "N/A"))
		byPoint.Set(point, mount)
	}
	mounts := []any{}
	for _, mount := range byPoint.All() {
		mounts = append(mounts, mount)
	}
	return mounts
}

var octalEscape = lazy.Regexp(`\\[0-3][0-7]{2}`)

func unescape(text string) string {
	return octalEscape().ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 8, 8)
		return string([]byte{byte(code)})
	})
}

func (s *snapshot) lvm() any {
	if !s.printed("vgs") {
		return "N/A"
	}
	table := func(section string, columns ...string) *value.Map {
		rows := value.NewMap()
		for _, line := range lines(s.sections[section]) {
			if cells := strings.Split(line, ","); len(cells) == len(columns)+1 {
				row := value.NewMap()
				for i, column := range columns {
					row.Set(column, cells[i+1])
				}
				rows.Set(cells[0], row)
			}
		}
		return rows
	}
	return value.NewMap("lvs", table("lvs", "size_g", "vg"), "vgs", table("vgs", "size_g", "free_g", "num_lvs", "num_pvs"),
		"pvs", table("pvs", "size_g", "free_g", "vg"))
}
