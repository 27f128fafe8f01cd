package onnx

import (
	"iter"
	"slices"
	"strings"

	"hedgerow/internal/model/internal/modelfile"
)

// A window slides over the spatial axes of a tensor, which follow its batch and its channels.
type window struct {
	in, out, kernel, strides, dilations []int
	// pads has each axis's start, and then each axis's end.
	pads []int
}

func newWindow(n *node, x *tensor, kernel []int) (w window, ok bool) {
	rank, ok := len(kernel), true
	option := func(name string, count, least int) []int {
		values := narrowInts(n.ints(name))
		if len(values) == 0 {
			return slices.Repeat([]int{least}, count)
		}
		ok = ok && len(values) == count && slices.Min(values) >= least && slices.Max(values) <= modelfile.MaxFeatures
		return values
	}
	w = window{kernel: kernel, strides: option("strides", rank, 1), dilations: option("dilations", rank, 1), pads: option("pads", 2*rank, 0)}
	if !ok || x.elements == nil || rank == 0 || rank > 3 || len(x.dims) != rank+2 || x.dims[0] != 1 || slices.Min(kernel) < 1 || slices.Max(kernel) > 1<<10 {
		return w, false
	}
	w.in = x.dims[2:]
	for axis, size := range w.in {
		stride, reach := w.strides[axis], (kernel[axis]-1)*w.dilations[axis]+1
		if mode := n.string("auto_pad", ""); strings.HasPrefix(mode, "SAME") {
			total := max((size-1)/stride*stride+reach-size, 0)
			w.pads[axis] = (total + modelfile.Bit(mode == "SAME_LOWER")) / 2
			w.pads[rank+axis] = total - w.pads[axis]
		}
		room := size + w.pads[axis] + w.pads[rank+axis] - reach
		if room < 0 {
			return w, false
		}
		count := room/stride + 1
		if n.int("ceil_mode", 0) != 0 && room%stride != 0 && count*stride < size+w.pads[axis] {
			count++
		}
		w.out = append(w.out, count)
	}
	return w, true
}

// padding is the place of a tap that falls on the padding.
const padding = -1

// taps yields each position in the kernel, with its place in a channel. Those beyond the padding are left out.
func (w window) taps(at []int) iter.Seq2[int, int] {
	return func(yield func(tap, place int) bool) {
		tap := 0
		for offsets := range indexes(w.kernel) {
			place, inside, padded := 0, true, true
			for axis, size := range w.in {
				p := at[axis]*w.strides[axis] + offsets[axis]*w.dilations[axis] - w.pads[axis]
				place, inside, padded = place*size+p, inside && p >= 0 && p < size, padded && p < size+w.pads[len(w.in)+axis]
			}
			if !inside {
				place = padding
			}
			if padded && !yield(tap, place) {
				return
			}
			tap++
		}
	}
}

// readers is about how many windows cover one place.
func (w window) readers() float64 { return float64(volume(w.kernel)) / float64(volume(w.strides)) }

func (t *tracer) conv(n *node, in []*tensor) *tensor {
	x, kernel, groups := in[0], in[1], int(n.int("group", 1))
	biases, constant := constants(in[2])
	if kernel.elements != nil || len(kernel.dims) < 3 || !constant {
		return nil
	}
	maps, depth, area := kernel.dims[0], kernel.dims[1], volume(kernel.dims[2:])
	w, slides := newWindow(n, x, kernel.dims[2:])
	bias, ok := perColumn(biases, maps, 1)
	dims := append([]int{1, maps}, w.out...)
	if !slides || !ok || groups < 1 || maps%groups != 0 || depth*groups != x.dims[1] || !t.countWeights(dims, depth*area) {
		return nil
	}
	var elements []element
	var weights []float64
	return t.build(dims, func(index []int) element {
		elements, weights = elements[:0], weights[:0]
		first, plane := index[1]/(maps/groups)*depth, volume(w.in)
		for tap, place := range w.taps(index[2:]) {
			for channel := 0; channel < depth && place != padding; channel++ {
				elements = append(elements, x.elements[(first+channel)*plane+place])
				weights = append(weights, kernel.values[(index[1]*depth+channel)*area+tap])
			}
		}
		return t.sum(elements, weights, bias(index[1]), w.readers()*float64(maps/groups))
	}, x)
}

func (t *tracer) averagePool(n *node, in []*tensor) *tensor {
	x, countsPadding := in[0], n.int("count_include_pad", 0) != 0
	w, ok := newWindow(n, x, narrowInts(n.ints("kernel_shape")))
	if !ok {
		return nil
	}
	dims := append([]int{1, x.dims[1]}, w.out...)
	if !t.countWeights(dims, volume(w.kernel)) {
		return nil
	}
	return t.build(dims, func(index []int) element {
		var elements []element
		count := 0
		for _, place := range w.taps(index[2:]) {
			if place != padding {
				elements = append(elements, x.elements[index[1]*volume(w.in)+place])
			}
			count += modelfile.Bit(place != padding || countsPadding)
		}
		return t.average(elements, count, w.readers())
	}, x)
}
