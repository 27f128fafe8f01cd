package deploy

import (
	"path"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type containerSpec struct {
	Command, Args []string
	LivenessProbe struct{ Exec struct{ Command []string } } `yaml:"livenessProbe"`
	VolumeMounts  []struct {
		MountPath string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// A spec is that of a workload, of a template in it, or of its pods.
type spec struct {
	JobTemplate        *struct{ Spec spec } `yaml:"jobTemplate"`
	Template           *struct{ Spec spec }
	ServiceAccountName string `yaml:"serviceAccountName"`
	Containers         []containerSpec
}

// pod returns what the last workload in a manifest runs.
func pod(t *testing.T, manifest string) spec {
	documents := strings.Split(read(t, "kubernetes/"+manifest+".yaml"), "\n---\n")
	var workload struct{ Spec spec }
	must(t, yaml.Unmarshal([]byte(documents[len(documents)-1]), &workload))
	if workload.Spec.JobTemplate != nil {
		workload.Spec = workload.Spec.JobTemplate.Spec
	}
	return workload.Spec.Template.Spec
}

func TestKubernetesRunsTheSameCommandsAsCompose(t *testing.T) {
	p := loadProject(t)
	for _, name := range []string{"nats", coordinator, worker} {
		got, want := pod(t, name).Containers[0], p.Services[name]
		if !slices.Equal(got.Command, want.Entrypoint) || !slices.Equal(got.Args, want.Command) {
			t.Errorf("%s runs %v, but in Compose %v %v", name, got, want.Entrypoint, want.Command)
		}
	}
}

func TestEachPodCanTakeACloudRoleOfItsOwn(t *testing.T) {
	accounts, kustomization := read(t, "kubernetes/accounts.yaml"), read(t, "kustomization.yaml")
	_, authority, _ := strings.Cut(kustomization, "HEDGEROW_NATS_CA=")
	for manifest, account := range map[string]string{"nats": "nats", coordinator: coordinator, worker: worker, "nightly": submitter} {
		pod := pod(t, manifest)
		if pod.ServiceAccountName != account || !strings.Contains(accounts, "name: "+account+"\n") || !strings.Contains(kustomization, "accounts.yaml") {
			t.Errorf("%s runs as %q, want the shipped account %s", manifest, pod.ServiceAccountName, account)
		}
		var mounts []string
		for _, mount := range pod.Containers[0].VolumeMounts {
			mounts = append(mounts, mount.MountPath)
			// In the image, /var/run is a link to /run.
			if strings.HasPrefix("/run/secrets/eks.amazonaws.com/", strings.TrimPrefix(mount.MountPath, "/var")+"/") {
				t.Errorf("%s mounts %s, where EKS must make a folder for the role's token", manifest, mount.MountPath)
			}
		}
		if folder := path.Dir(strings.Fields(authority)[0]); !slices.Contains(mounts, folder) {
			t.Errorf("%s does not mount %s", manifest, folder)
		}
	}
}

func TestKubernetesRestartsNATSByTheCheckThatComposeUses(t *testing.T) {
	probe := strings.Join(pod(t, "nats").Containers[0].LivenessProbe.Exec.Command, " ")
	if probe == "" || !slices.Contains(strings.Split(read(t, "check-nats"), "\n"), probe) {
		t.Errorf("the liveness probe is %q", probe)
	}
}

func TestTheQueuesReplicasAreLeftToFollowTheNATSCluster(t *testing.T) {
	settings := strings.Join(pod(t, coordinator).Containers[0].Args, " ") + read(t, "kustomization.yaml") + read(t, "../docker-compose.yml")
	if strings.Contains(strings.ToLower(settings), "replicas") {
		t.Error("the deployment sets the coordinator's --replicas")
	}
}
