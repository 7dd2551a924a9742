// Checks checkpoints and proofs with Go's own packages. It reads them as JSON from stdin.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type step struct {
	Checkpoint, Entry      string
	Inclusion, Consistency []tlog.Hash
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func open(verifier note.Verifier, checkpoint string) (int64, tlog.Hash) {
	opened, err := note.Open([]byte(checkpoint), note.VerifierList(verifier))
	must(err)
	lines := strings.Split(opened.Text, "\n")
	size, err := strconv.ParseInt(lines[1], 10, 64)
	must(err)
	root, err := tlog.ParseHash(lines[2])
	must(err)
	return size, root
}

func main() {
	var given struct {
		Key, Last string
		Steps     []step
	}
	must(json.NewDecoder(os.Stdin).Decode(&given))
	verifier, err := note.NewVerifier(given.Key)
	must(err)
	size, root := open(verifier, given.Last)
	for _, each := range given.Steps {
		oldSize, oldRoot := open(verifier, each.Checkpoint)
		leaf := tlog.RecordHash([]byte(each.Entry))
		must(tlog.CheckRecord(each.Inclusion, size, root, oldSize-1, leaf))
		must(tlog.CheckTree(each.Consistency, size, root, oldSize, oldRoot))
	}
	fmt.Println(len(given.Steps))
}
