// Package yamldump writes values as YAML, byte for byte as Ansible does through PyYAML and libyaml.
package yamldump

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

// Flow says which lists and dicts are written between brackets. It is PyYAML's default_flow_style.
type Flow int

const (
	// FlowNever writes block style, as to_nice_yaml does.
	FlowNever Flow = iota
	// FlowLeaves uses brackets where a collection holds only scalars, as to_yaml does.
	FlowLeaves
	// FlowAlways uses brackets throughout.
	FlowAlways
)

// Style is how a scalar is written: the character that introduces it.
type Style byte

// The styles. One that cannot hold a text gives way to one that can.
const (
	Plain        Style = 0
	SingleQuoted Style = '\''
	DoubleQuoted Style = '"'
	Literal      Style = '|'
	Folded       Style = '>'
)

// Options are the arguments of PyYAML's dump. The zero value writes block style with keys in their own order.
type Options struct {
	// Indent is 2 unless it is from 2 to 9.
	Indent int
	// Width is where lines are folded: 80 if zero, and never if negative.
	Width                      int
	Flow                       Flow
	Style                      Style
	SortKeys                   bool
	ExplicitStart, ExplicitEnd bool
	Canonical                  bool
	// ASCIIOnly escapes other characters; it is allow_unicode=False.
	ASCIIOnly bool
	// LineBreak is "\n" unless it is "\r\n" or "\r".
	LineBreak string
	// KeepVaulted writes the text of a !vault value as that value, still encrypted.
	KeepVaulted bool
	// Restyle, if set, chooses the text and style of each string, as a custom representer would.
	Restyle func(text string) (string, Style)
}

const maxDepth = 1000

// Dump writes a plain value as one YAML document.
func Dump(v any, o Options) (string, error) {
	root, err := o.represent(v, 0)
	if err != nil {
		return "", err
	}
	if o.Indent < 2 || o.Indent > 9 {
		o.Indent = 2
	}
	if o.Width < 0 {
		o.Width = math.MaxInt
	} else if o.Width <= 2*o.Indent {
		o.Width = 80
	}
	if o.LineBreak != "\r\n" && o.LineBreak != "\r" {
		o.LineBreak = "\n"
	}
	e := emitter{Options: o, indent: -1, afterSpace: true, inIndent: true}
	e.document(root)
	return e.out.Text()
}

// node is a value with its way of being written decided.
type node struct {
	tag      string // "seq", "map", or a scalar's type
	text     string
	style    Style
	children []*node // a map's keys and values alternate
	flow     bool
}

func (n *node) isScalar() bool { return n.tag != "seq" && n.tag != "map" }

func (o *Options) represent(v any, depth int) (*node, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("cannot write YAML that is nested more than %d deep", maxDepth)
	}
	v, _ = value.Unmark(v)
	if items, ok := value.Items(v); ok {
		return o.collection("seq", items, depth)
	}
	if m, ok := v.(*value.Map); ok {
		var items []any
		for _, key := range o.keys(m) {
			items = append(items, key, m.Value(key))
		}
		return o.collection("map", items, depth)
	}
	return o.scalar(v)
}

// keys leaves keys that cannot be compared in their own order.
func (o *Options) keys(m *value.Map) []any {
	keys := m.Keys()
	if !o.SortKeys {
		return keys
	}
	var failure error
	slices.SortStableFunc(keys, func(a, b any) int {
		order, err := value.Compare(a, b)
		failure = cmp.Or(failure, err)
		return order
	})
	if failure != nil {
		return m.Keys()
	}
	return keys
}

func (o *Options) collection(tag string, items []any, depth int) (*node, error) {
	n := &node{tag: tag, flow: o.Flow != FlowNever}
	for _, item := range items {
		child, err := o.represent(item, depth+1)
		if err != nil {
			return nil, err
		}
		if o.Flow == FlowLeaves && (!child.isScalar() || child.style != Plain) {
			n.flow = false
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

func (o *Options) scalar(v any) (*node, error) {
	n := &node{text: value.Str(v), style: o.Style}
	switch v := v.(type) {
	case nil:
		n.tag, n.text = "null", "null"
	case bool:
		n.tag, n.text = "bool", strings.ToLower(n.text)
	case int, *big.Int:
		n.tag = "int"
	case float64:
		n.tag, n.text = "float", floatText(n.text)
	case value.Date, value.DateTime:
		n.tag = "timestamp"
	case value.Bytes:
		n.tag, n.text, n.style = "binary", base64Lines(v), Literal
	case string, value.Template:
		n.tag = "str"
		if ciphertext, vaulted := value.Ciphertext(n.text); vaulted && o.KeepVaulted {
			n.tag, n.text, n.style = "vault", ciphertext, Literal
		} else if o.Restyle != nil {
			n.text, n.style = o.Restyle(n.text)
		}
	default:
		return nil, fmt.Errorf("cannot write a value of type %s as YAML", value.TypeName(v))
	}
	return n, nil
}

func floatText(repr string) string {
	switch {
	case strings.Contains(repr, "."):
		return repr
	case strings.Contains(repr, "e"):
		return strings.Replace(repr, "e", ".0e", 1)
	case repr == "-inf":
		return "-.inf"
	}
	return "." + repr
}

func base64Lines(data value.Bytes) string {
	var b strings.Builder
	for line := range slices.Chunk([]byte(data), 57) {
		b.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return b.String()
}

// notText matches the plain scalars that YAML 1.1, as PyYAML has it, reads as something other than a string.
var notText = lazy.Regexp(`^(?:` + strings.Join([]string{
	`|~|null|Null|NULL|<<|=`,
	`yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF`,
	`[-+]?(?:0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(?::[0-5]?[0-9])*)`,
	`(?:[-+]?[0-9][0-9_]*\.|\.[0-9])[0-9_]*(?:[eE][-+][0-9]+)?`,
	`[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\.[0-9_]*`,
	`[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)`,
	`\d{4}-\d\d-\d\d`,
	`\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?`,
}, "|") + `)$`)
