package testsource

import (
	"strings"
	"testing"
)

func goTests(source string) Tests {
	p, _ := ParseGo(map[string][]byte{"a_test.go": []byte("package a\n" + source)})
	return p.Tests()
}

func TestChangedTests(t *testing.T) {
	for _, c := range []struct {
		read                func(string) Tests
		before, after, want string
	}{
		{Python, "def test_a():\n  x\n", "def test_a():\n  x\n\nN = 1\n@mark(\n  1,\n)\nasync def test_b(\n):\n  def test_in(): y\n", "test_b"},
		{Python, "class T:\n  @p(1)\n  def test_a(s): x\n  def test_b(s): x\n", "class T:\n  @p(2)\n  def test_a(s): x\n  def test_b(s): x\n", "T::test_a"},
		{Python, "", "@pytest.fixture\ndef test_data(): x\n", ""},
		{JavaScript, "describe('g', () => {\n it('a', () => {x})\n})", "describe('g', () => {\n it('a', () => {x})\n it(\"b c\", f)\n})", "b c"},
		{goTests, "var rows = 1\nfunc TestA() { rows }\nfunc TestB() {}", "var rows = 2\nfunc TestA() { rows }\nfunc TestB() {}\nfunc TestMain() {}", "TestA"},
	} {
		if got := strings.Join(c.read(c.after).ChangedSince(c.read(c.before)), ","); got != c.want {
			t.Errorf("%q: got %q, want %q", c.after, got, c.want)
		}
	}
}

func TestOnlyKeepsWhatATestUses(t *testing.T) {
	p, err := ParseGo(map[string][]byte{
		"a_test.go": []byte("package a\nimport (\n\"os\"\n\"x/yaml.v3\"\n)\nfunc TestA() { fake{}; os.X() }\n// B.\nfunc TestB() { yaml.New() }\n"),
		"b_test.go": []byte("package a\ntype fake struct{}\nfunc (fake) Read() {}\nvar _ New = fake{}\n"),
		"c_test.go": []byte("package a\nimport . \"x\"\nfunc TestC() { New() }\n"),
	})
	if err != nil {
		t.Fatal(err)
	}
	kept := p.Only([]string{"TestA/sub"})
	for name, want := range map[string]string{
		"a_test.go": `package a import ( "os" ) func TestA() { fake{}; os.X() }`,
		"b_test.go": "package a type fake struct{} func (fake) Read() {}", "c_test.go": "package a",
	} {
		if got := strings.Join(strings.Fields(string(kept[name])), " "); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
