package filters

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/value"
)

func dictFilters() table {
	return table{
		"combine":         define("* recursive? list_merge?", combine),
		"dict2items":      define("key_name? value_name?", dictToItems),
		"items2dict":      define("key_name? value_name?", itemsToDict),
		"rekey_on_member": define("key duplicates?", rekeyOnMember),
		"subelements":     define("subelements skip_missing?", subelements),
	}
}

func combine(a *args) (any, error) {
	operands := flattened(a.operands(), 1, true)
	if len(operands) == 1 {
		return operands[0], nil
	}
	m, result := readMerger(a), value.NewMap()
	// Merge from the right, as Ansible does. The order matters when a dict meets a value of another type.
	for _, operand := range slices.Backward(operands) {
		result = m.dicts(a.asDict("each value to combine", operand), result)
	}
	return result, nil
}

// longDict is the length from which a dict is probably being built up in a loop, and so is not copied to add a key.
const longDict = 32

// merger merges one dict into another.
type merger struct {
	recursive bool
	listMerge string
}

func readMerger(a *args) merger {
	return merger{
		recursive: a.flag("recursive", false),
		listMerge: a.choice("list_merge", "replace", "keep", "append", "prepend", "append_rp", "prepend_rp"),
	}
}

func (m merger) dicts(under, over *value.Map) *value.Map {
	// Ansible does not merge two equal dicts, so their lists are not doubled.
	if under.Len() == 0 || value.Equal(under, over) {
		return over.Clone()
	}
	if under.Len() >= longDict {
		if extended := under.Extended(over); extended != nil {
			return extended
		}
	}
	result := under.Clone()
	for key, v := range over.All() {
		result.Set(key, m.values(under.Value(key), v))
	}
	return result
}

func (m merger) values(under, over any) any {
	switch under := under.(type) {
	case *value.Map:
		if over, ok := over.(*value.Map); ok && m.recursive {
			return m.dicts(under, over)
		}
	case []any:
		if over, ok := over.([]any); ok {
			return m.lists(under, over)
		}
	}
	return over
}

func (m merger) lists(under, over []any) []any {
	mode, removePresent := strings.CutSuffix(m.listMerge, "_rp")
	if removePresent {
		under = slices.DeleteFunc(slices.Clone(under), newSet(over).has)
	}
	switch mode {
	case "keep":
		return under
	case "append":
		return slices.Concat(under, over)
	case "prepend":
		return slices.Concat(over, under)
	}
	return over
}

func dictToItems(a *args) ([]any, error) {
	keyName, valueName := a.getOr("key_name", "key"), a.getOr("value_name", "value")
	items := []any{}
	for key, v := range a.inputDict().All() {
		items = append(items, value.NewMap(keyName, key, valueName, v))
	}
	return items, nil
}

func itemsToDict(a *args) (*value.Map, error) {
	keyName, valueName := a.getOr("key_name", "key"), a.getOr("value_name", "value")
	result := value.NewMap()
	for _, item := range a.inputList() {
		result.Set(a.asKey(a.member(item, keyName)), a.member(item, valueName))
	}
	return result, nil
}

// member returns an entry that item, a dict, must have.
func (a *args) member(item, key any) any {
	v, found := a.asDict("each item", item).Get(key)
	if !found {
		a.keep(fmt.Errorf("an item has no key %s", value.Repr(key)))
	}
	return v
}

func (a *args) asKey(v any) any {
	if !hashable(v) {
		a.keep(fmt.Errorf("a %s cannot be the key of a dict", value.TypeName(v)))
	}
	return v
}

func rekeyOnMember(a *args) (*value.Map, error) {
	overwrite := a.choice("duplicates", "error", "overwrite") == "overwrite"
	var items []any
	if m, ok := a.Input.(*value.Map); ok {
		for _, item := range m.All() {
			items = append(items, item)
		}
	} else {
		items = a.inputList()
	}
	return keyedBy(a, items, a.get("key"), overwrite)
}

func keyedBy(a *args, items []any, member any, overwrite bool) (*value.Map, error) {
	result := value.NewMap()
	for _, item := range items {
		key := a.asKey(a.member(item, member))
		if result.Has(key) && !overwrite {
			return nil, fmt.Errorf("two items have the same %s", value.Repr(member))
		}
		result.Set(key, item)
	}
	return result, nil
}

func subelements(a *args) ([]any, error) {
	elements, isList := value.Items(a.Input)
	if !isList {
		for _, element := range a.inputDict().All() {
			elements = append(elements, element)
		}
	}
	path, isList := value.Items(a.get("subelements"))
	if !isList {
		path = value.List(strings.Split(a.asText("subelements", a.get("subelements")), "."))
	}
	pairs := []any{}
	for _, element := range elements {
		for _, sub := range listAt(a, element, path) {
			pairs = append(pairs, value.Tuple{element, sub})
		}
	}
	return pairs, nil
}

func listAt(a *args, element any, path []any) []any {
	for _, key := range path {
		if m, ok := element.(*value.Map); ok && !m.Has(key) && a.flag("skip_missing", false) {
			return nil
		}
		element = a.member(element, key)
	}
	return a.asList("the value that subelements names", element)
}
