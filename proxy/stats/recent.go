package stats

import "encoding/json"

// recentBytes keeps the wordings of one answer well within what etcd takes in a request.
const recentBytes = 900 << 10

// Recent is what a dry run needs of a shape. Its Example is empty if that is too long to send.
type Recent struct {
	Origin
	Wording
	Count uint64 `json:"count"`
}

// Recent lists the remembered shapes that are subject to rules.
func (r *Registry) Recent() (all []Recent) {
	size := 0
	for _, shape := range r.Shapes() {
		if shape.Shard != "" {
			continue
		}
		encoded, _ := json.Marshal(shape.Wording) // Strings always encode.
		if size+len(encoded) > recentBytes {
			shape.Wording = Wording{}
		} else {
			size += len(encoded)
		}
		all = append(all, Recent{Origin: shape.Origin, Wording: shape.Wording, Count: shape.Count})
	}
	return all
}
