package jinja

import (
	"html"
	"net/url"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

var (
	escapeHTML    = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;").Replace
	escapeForHTML = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`).Replace

	htmlComment = lazy.Regexp(`(?s)<!--.*?-->`)
	htmlTag     = lazy.Regexp(`<[^>]*>`)
)

func stripTags(s string) string {
	s = htmlTag().ReplaceAllString(htmlComment().ReplaceAllString(s, ""), "")
	return html.UnescapeString(strings.Join(strings.FieldsFunc(s, value.IsSpace), " "))
}

func toJSON(c *call) any {
	options := value.JSONOptions{SortKeys: true, ASCII: true}
	switch indent := c.bind("indent", nil)[0].(type) {
	case nil:
	case string:
		options.Pretty, options.Indent = true, indent
	default:
		options.Pretty, options.Indent = true, repeatText(" ", min(asInt(indent), maxNesting))
	}
	return escapeForHTML(withinLimit(value.LimitedJSON(export(c.input, asArgument), options)))
}

func urlEncode(c *call) any {
	c.bind()
	pairs := c.input
	switch v := c.input.(type) {
	case *dict:
		pairs = newList(v.pairs())
	case *list, *numberRange:
	default:
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(urlText(v)))
	}
	return joinWith("&", iterate(pairs), func(pair any) string {
		parts := unpack(pair, 2)
		return url.QueryEscape(urlText(parts[0])) + "=" + url.QueryEscape(urlText(parts[1]))
	})
}

// urlText is str, but takes bytes as they are.
func urlText(v any) string {
	if data, ok := v.(value.Bytes); ok {
		return string(data)
	}
	return str(v)
}

func xmlAttributes(c *call) any {
	var attributes []string
	for key, v := range asDict(c.input).all() {
		if v == nil || isUndefined(v) {
			continue
		}
		name := asText(key, "an attribute's name")
		if strings.ContainsAny(name, " \t\n\r\f\v/>=") {
			panic(failure("Invalid character in attribute name: %s", repr(name)))
		}
		attribute := escapeHTML(name) + `="` + escapeHTML(str(v)) + `"`
		c.session.spend(len(attribute))
		attributes = append(attributes, attribute)
	}
	if truth(c.bind("autospace", true)[0]) && attributes != nil {
		return " " + joinWith(" ", attributes, identity)
	}
	return joinWith(" ", attributes, identity)
}

var (
	nonSpace = lazy.Regexp(`\S+`)
	// wordInProse splits a word from the punctuation around it.
	wordInProse = lazy.Regexp(`^((?:[(]|&lt;)*)(.*?)((?:[).,]|&gt;)*)$`)
	webAddress  = lazy.Regexp(`(?i)^(` +
		`(https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})|` +
		`([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)|` +
		`https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\])` +
		`)(:\d{1,5})?([/?#]\S*)?$`)
	mailAddress = lazy.Regexp(`^(mailto:)?([^\s:@][^\s:]*@\w[\w.-]*\.\w+)$`)
)

func urlize(s string, c *call) any {
	args := c.bind("trim_url_limit", nil, "nofollow", false, "target", nil, "rel", nil, "extra_schemes", newList(nil))
	relations := []string{"noopener"}
	if args[3] != nil {
		relations = append(relations, strings.Fields(str(args[3]))...)
	}
	if truth(args[1]) {
		relations = append(relations, "nofollow")
	}
	slices.Sort(relations)
	attributes := ` rel="` + escapeHTML(strings.Join(slices.Compact(relations), " ")) + `"`
	if truth(args[2]) {
		attributes += ` target="` + escapeHTML(str(args[2])) + `"`
	}
	size := 0
	return nonSpace().ReplaceAllStringFunc(escapeHTML(s), func(word string) string {
		parts := wordInProse().FindStringSubmatch(word)
		address, after := parts[2], parts[3]
		for strings.Count(address, "(") > strings.Count(address, ")") && strings.Contains(after, ")") {
			end := strings.IndexByte(after, ')') + 1
			address, after = address+after[:end], after[end:]
		}
		word = parts[1] + link(address, attributes, args[0], iterate(args[4])) + after
		size += len(word)
		checkText(size)
		return word
	})
}

// link returns word as a link, if it is an address.
func link(word, attributes string, limit any, schemes []any) string {
	target, label := word, word
	hasScheme := func(scheme any) bool { return word != scheme && strings.HasPrefix(word, str(scheme)) }
	switch mail := mailAddress().FindStringSubmatch(word); {
	case webAddress().MatchString(word):
		if !hasScheme("http://") && !hasScheme("https://") {
			target = "https://" + word
		}
		if limit != nil && length(word) > asInt(limit) {
			label = str(slice(word, [3]any{nil, limit})) + "..."
		}
	case mail != nil && !hasScheme("www."):
		target, label, attributes = "mailto:"+mail[2], mail[2], ""
	case !slices.ContainsFunc(schemes, hasScheme):
		return word
	}
	return `<a href="` + target + `"` + attributes + ">" + label + "</a>"
}
