package agents

import (
	"reflect"
	"testing"

	"github.com/acrec/acrec/cases/agents/profiles"
)

func TestShippedProfilesPassTheChecksOfAUsersOwn(t *testing.T) {
	for i, name := range profiles.Names() {
		file, data, _ := Catalog{}.Source(name)
		if checked, err := parse(name, file, data); err != nil || !reflect.DeepEqual(checked, shippedProfiles()[i]) {
			t.Errorf("%s: got %+v, %v", name, checked, err)
		}
	}
}
