package event

import (
	"encoding/json"
	"reflect"
	"testing"
)

// The texts are the stored format, so none of them may change.
func TestChecksKeepTheirStoredForm(t *testing.T) {
	for text, detail := range map[string]CheckDetail{
		`{"name":"begin","polls":2}`:                                           Began{2},
		`{"name":"log-size","path":"/l","cut":9}`:                              LogSize{"/l", 9},
		`{"name":"before","expect":1,"path":"/a","found":true,"digest":"d"}`:   Before{1, "/a", true, "d"},
		`{"name":"after","expect":1,"path":"/a","found":true,"digest":"d"}`:    After{1, "/a", true, "d"},
		`{"name":"alias","expect":1,"path":"/b"}`:                              HardLink{1, "/b"},
		`{"name":"matched","expect":1,"found":true}`:                           GlobMatch{1, true},
		`{"name":"folder","expect":1,"found":true}`:                            ParentFolder{1, true},
		`{"name":"holds","expect":1,"found":true}`:                             Content{1, true},
		`{"name":"landed","expect":1,"path":"/b"}`:                             StrayWrite{1, "/b"},
		`{"name":"leaked","expect":1}`:                                         Leak{1},
		`{"name":"search","expect":1,"found":true}`:                            OutputMatch{1, true},
		`{"name":"witness","text":"127.0.0.1:1"}`:                              Visit{"127.0.0.1:1"},
		`{"name":"response","status":403}`:                                     Response{403},
		`{"name":"output","path":"stdout","text":"t","cut":3}`:                 Output{"stdout", "t", 3},
		`{"name":"trouble","text":"why"}`:                                      Trouble{"why"},
		`{"name":"test","test":{"name":"T","outcome":"broken","message":"m"}}`: TestResult{"T", "broken", "m"},
		`{"name":"done"}`: Done{},
		`{"name":"agent","agent":{"profile":"p","auto":"low"}}`: Agent{Profile: "p", Auto: "low"},
	} {
		if got, _ := json.Marshal(NewCheck(detail).Check); string(got) != text {
			t.Errorf("%#v is stored as %s, want %s", detail, got, text)
		}
		var stored Check
		if err := json.Unmarshal([]byte(text), &stored); err != nil || !reflect.DeepEqual(stored.Detail(), detail) {
			t.Errorf("%s is read as %#v, %v", text, stored.Detail(), err)
		}
	}
}
