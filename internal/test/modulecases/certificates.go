package modulecases

var certificates = Family{
	Name: "certificates", Place: Here, Share: 3,
	programs: map[string]string{"openssl": "openssl", "ssh-keygen": "openssh-client"},
	generators: []generator{
		{"openssl_privatekey", 3, privateKeyCase}, {"openssl_csr", 2, requestCase}, {"x509_certificate", 2, certificateCase}, {"openssh_keypair", 3, keyPairCase},
	},
	arbitrary: []rewrite{
		replacing(`(?s)(-----BEGIN [A-Z ]+-----).*`, "$1"), replacing(`(?s)AAAA[\w+/]{40,}.*`, "KEY"), replacing(`SHA256:[\w+/]+`, "DIGEST"),
		replacing(`([0-9a-f]{2}:){15,}[0-9a-f]{2}`, "DIGEST"), replacing(`^"\d{14}Z"$`, "TIME"), replacing(`^\d\.?\d*e\+4\d$|^\d{40,}$`, "SERIAL"),
	},
}

const newCurveKey = "openssl genpkey -quiet -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "

// keptFile sets the options that all these modules have, and gives the file odd attributes if it is there.
func (d *draft) keptFile(exists bool) {
	if exists {
		d.oddAttributes("out", "600", "400")
	}
	d.set("path", "$DIR/out")
	d.maybe(4, "path", "$DIR/absent/out")
	d.maybe(12, "state", "absent")
	d.maybe(25, "mode", "0600", "0400", "u=rw,go=")
	d.maybe(15, "owner", "root", "daemon")
}

// startWith runs one of the commands, or none, and reports whether it has run one.
func (d *draft) startWith(commands ...string) bool {
	exists := d.chance(80)
	if exists {
		d.sh(pick(d, commands...))
	}
	return exists
}

func privateKeyCase(d *draft) {
	d.keptFile(d.startWith(newCurveKey+"out", newCurveKey+"out -aes256 -pass pass:sesame", "openssl ecparam -genkey -name prime256v1 -out out",
		"openssl genpkey -algorithm ed25519 -out out", "echo junk >out", ": >out"))
	d.Args["type"], d.Args["curve"] = pick(d, "ECC", "ECC", "Ed25519"), pick(d, "secp256r1", "secp256r1", "secp384r1")
	d.maybe(25, "passphrase", "sesame", "sesame", "hunter2")
	d.maybe(30, "format", "pkcs8", "auto")
	d.maybe(50, "regenerate", "never", "fail", "partial_idempotence")
	d.flags(20, "backup", "return_content")
}

func requestCase(d *draft) {
	const request = "openssl req -new -out out -addext subjectAltName=DNS:a.example,DNS:b.example -subj /CN=a.example -key "
	d.sh(newCurveKey + "key; " + newCurveKey + "other")
	d.keptFile(d.startWith(request+"key", request+"key", request+"other", request+"key -addext keyUsage=digitalSignature", "echo junk >out"))
	d.Args["privatekey_path"], d.Args["common_name"] = "$DIR/key", pick(d, "a.example", "a.example", "b.example")
	d.maybe(80, "subject_alt_name", list{"DNS:b.example", "DNS:a.example"}, "DNS:a.example,DNS:b.example", list{"IP:192.0.2.1"})
	d.maybe(25, "key_usage", list{"digitalSignature"}, list{"keyCertSign", "CRL Sign"})
	d.maybe(10, "basic_constraints", list{"CA:FALSE"}, list{"CA:TRUE", "pathlen:1"})
	d.flags(12, "backup", "return_content", "key_usage_critical", "create_subject_key_identifier")
}

func certificateCase(d *draft) {
	d.Module = "community.crypto.x509_certificate"
	const sign = "openssl x509 -req -in csr -out out -copy_extensions copy 2>/dev/null "
	d.sh(newCurveKey + "key; " + newCurveKey + "ca.key; openssl req -x509 -key ca.key -subj /CN=ca -out ca.crt")
	d.sh("openssl req -new -key key -subj /CN=a.example -addext subjectAltName=DNS:a.example -out csr")
	d.keptFile(d.startWith(sign+"-key key", sign+"-CA ca.crt -CAkey ca.key -set_serial 7", "cp ca.crt out", "echo junk >out"))
	d.Args["provider"], d.Args["csr_path"] = pick(d, "selfsigned", "ownca"), "$DIR/csr"
	if d.option("provider", "ownca") {
		d.Args["ownca_path"], d.Args["ownca_privatekey_path"] = "$DIR/ca.crt", pick(d, "$DIR/ca.key", "$DIR/ca.key", "$DIR/ca.key", "$DIR/key")
		d.flags(30, "ownca_create_authority_key_identifier")
	} else {
		d.set("privatekey_path", "$DIR/key")
		d.maybe(30, "selfsigned_create_subject_key_identifier", "never_create", "always_create")
	}
	d.flags(20, "backup", "return_content")
}

func keyPairCase(d *draft) {
	const pair = "ssh-keygen -q -C old -f out -N '' -t "
	d.keptFile(d.startWith(pair+"ed25519", pair+"ed25519", pair+"ecdsa", pair+"ecdsa -m PEM", pair+"ed25519; rm out.pub", pair+"ed25519; echo junk >out.pub",
		"echo junk >out; chmod 600 out"))
	d.set("type", "ed25519", "ed25519", "ecdsa")
	d.maybe(40, "comment", "old", "a new one")
	d.maybe(50, "regenerate", "never", "fail", "full_idempotence")
}
