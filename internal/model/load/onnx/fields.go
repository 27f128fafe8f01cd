package onnx

// The field numbers here are those of onnx.proto, each named for its message and field.

// ModelProto.
const (
	modelIRVersion    = 1
	modelProducerName = 2
	modelGraph        = 7
)

// GraphProto.
const (
	graphNode        = 1
	graphInitializer = 5
	graphInput       = 11
	graphOutput      = 12
)

// NodeProto.
const (
	nodeInput     = 1
	nodeOutput    = 2
	nodeName      = 3
	nodeOpType    = 4
	nodeAttribute = 5
	nodeDomain    = 7
)

// AttributeProto.
const (
	attributeName    = 1
	attributeFloat   = 2
	attributeInt     = 3
	attributeString  = 4
	attributeTensor  = 5
	attributeFloats  = 7
	attributeInts    = 8
	attributeStrings = 9
)

// TensorProto.
const (
	tensorDims         = 1
	tensorDataType     = 2
	tensorFloatData    = 4
	tensorInt32Data    = 5
	tensorStringData   = 6
	tensorInt64Data    = 7
	tensorName         = 8
	tensorRawData      = 9
	tensorDoubleData   = 10
	tensorExternalData = 13
)

// ValueInfoProto, and the messages within it that lead to a tensor's element type and shape.
const (
	valueInfoName      = 1
	valueInfoType      = 2
	typeTensorType     = 1 // of TypeProto
	tensorTypeElemType = 1 // of TypeProto.Tensor
	tensorTypeShape    = 2
	dimensionValue     = 1 // of TensorShapeProto.Dimension
)
