package ebpf

// recent is a map that keeps memory flat by forgetting its older half.
type recent[K comparable, V any] struct{ newer, older map[K]V }

// put calls forgotten, if it is not nil, with each key that makes room.
func (r *recent[K, V]) put(key K, value V, forgotten func(K)) {
	const half = 1 << 14
	delete(r.older, key)
	if r.newer == nil || len(r.newer) >= half {
		for old := range r.older {
			if forgotten != nil {
				forgotten(old)
			}
		}
		r.newer, r.older = map[K]V{}, r.newer
		delete(r.older, key)
	}
	r.newer[key] = value
}

func (r *recent[K, V]) get(key K) (V, bool) {
	value, ok := r.newer[key]
	if !ok {
		value, ok = r.older[key]
	}
	return value, ok
}

func (r *recent[K, V]) take(key K) (V, bool) {
	value, ok := r.get(key)
	delete(r.newer, key)
	delete(r.older, key)
	return value, ok
}
