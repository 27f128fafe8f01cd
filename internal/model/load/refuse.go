package load

import (
	"bytes"
	"regexp"

	"hedgerow/internal/problem"
)

const (
	saveLightGBM = `booster.save_model("model.txt")`
	saveXGBoost  = `model.save_model("model.json")`
	saveCatBoost = `model.save_model("model.cbm")`
	saveAny      = "load it in the library that trained it and save it with " + saveLightGBM + " (LightGBM), " +
		saveXGBoost + " (XGBoost), " + saveCatBoost + " (CatBoost) or skl2onnx.to_onnx (scikit-learn)"
	resaveXGBoost = "save the model itself from XGBoost 1.7 or later with " + saveXGBoost
	unpack        = "unpack it and pass the model file inside"
)

// lookalikes are files that people bring in place of a model, known by their first bytes.
// The patterns read bytes as Latin-1.
var lookalikes = []struct{ pattern, name, remedy string }{
	{`^\s*$`, "empty", "check the path, and that the model was saved to the end"},
	{`^\x80[\x02-\x05]`, "a Python pickle or joblib file", saveAny},
	{`^\x78[\x01\x5e\x9c\xda]`, "a compressed joblib file", saveAny},
	{`^(\x1f\x8b|\x28\xb5\x2f\xfd|BZh|\xfd7zXZ)`, "compressed", unpack},
	{`^PK\x03\x04`, "a zip archive, as PyTorch, Keras and skops write", unpack + ", or export the model to ONNX"},
	{`^\x89HDF`, "an HDF5 file", "export the model to ONNX"},
	{`^(RD[XA][23]\n|X\n\x00\x00\x00)`, "an R data file", "load it in R and save it with lgb.save or xgb.save"},
	{`^(binf|CONFIG-offset)|^(?s:.){136,}\x00\x00\x00(gbtree|gblinear|dart)`, "in XGBoost's old binary format",
		"load it in XGBoost 3.0 or earlier and save it with " + saveXGBoost},
	{`^\s*(booster\[0\]|0:\[|0:leaf=|\[\s*"?\{\s*\\?"nodeid)`, "an XGBoost dump, which lacks the base score and objective", resaveXGBoost},
	{`<PMML`, "PMML", saveAny},
	{`^version https://git-lfs`, "a Git LFS pointer", "fetch the file with git lfs pull"},
}

// refuse names a file that no importer recognises.
func refuse(data []byte) error {
	var head bytes.Buffer
	for _, b := range data[:min(len(data), 512)] {
		head.WriteRune(rune(b))
	}
	for _, l := range lookalikes {
		if regexp.MustCompile(l.pattern).Match(head.Bytes()) {
			return wrongFile(l.name, l.remedy)
		}
	}
	return wrongFile("not a LightGBM, XGBoost, CatBoost, ONNX or Hedgerow model", "check the path; if it is a model, "+saveAny)
}

func wrongFile(name, remedy string) error {
	return problem.New(problem.Unsupported, "the model file is %s", name).Hint("%s", remedy)
}
