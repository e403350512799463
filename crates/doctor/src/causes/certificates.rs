//! Certificates, kubeconfigs and the secrets of a join.

causes! {
    TOKEN_EXPIRED "token-expired" {
        meaning: "The join token has expired, or belongs to another cluster.",
        check: "If `kubeadm token list` has it, suspect kube-controller-manager or the clocks.",
        fix(Safe): "Join with a new token; `kubewright apply` makes one each time.",
        signs: ["could not find a jws signature", "token id & is invalid for this cluster | has expired", "bootstrap token & expired | invalid", "jws signature & missing | does not yet contain | not found"],
    }
    UPLOADED_CERTS_EXPIRED "uploaded-certs-expired" {
        meaning: "The certificates uploaded for joining control planes are gone: they last two hours.",
        check: "The Secret kubeadm-certs is not in kube-system.",
        fix(Safe): "Upload them again; `kubewright apply` does so each time.",
        signs: ["kubeadm-certs & not found | might have expired | is forbidden"],
    }
    CERTIFICATE_KEY_WRONG "certificate-key-wrong" {
        meaning: "The certificate key is not the one of the latest upload.",
        check: "Each `upload-certs` makes a new key, and the earlier ones stop working.",
        fix(Safe): "Upload once, and use that key for every join.",
        signs: ["error decoding secret data with provided key | error decoding certificate key | certificate key must be", "cipher: message authentication | crypto/aes: invalid key size"],
    }
    CA_HASH_MISMATCH "ca-hash-mismatch" {
        meaning: "The cluster that answered has another CA than the join command expects.",
        check: "Make sure that the endpoint leads to the right cluster, and whether it has been rebuilt.",
        fix(Trust): "Take the hash again from the control plane. Never skip the verification.",
        signs: ["public key & are pinned | not pinned", "cluster ca found in cluster-info configmap is invalid"],
    }
    VIP_NOT_IN_CERT_SANS "vip-not-in-cert-sans" {
        meaning: "The API server's certificate does not list the address that clients use.",
        check: "Read the alternative names in /etc/kubernetes/pki/apiserver.crt.",
        fix(Disruptive): "Add the address to `certSANs`, issue the certificate again on each control plane, and restart the API servers.",
        signs: ["certificate is valid for & , not | not & !/v2/", "doesnt contain any ip sans & !/v2/"],
    }
    STALE_KUBECONFIG "stale-kubeconfig" {
        meaning: "A kubeconfig holds the CA of an earlier cluster.",
        check: "/etc/kubernetes/admin.conf works, and ~/.kube/config does not.",
        fix(Trust): "Keep a copy of the old file, and replace it with the present admin.conf.",
        signs: ["x509: certificate signed by unknown authority & unable to connect to the server | api group list | memcache.go | kubectl | openapi | cluster unreachable"],
    }
    STALE_KUBELET_PKI "stale-kubelet-pki" {
        meaning: "The kubelet still uses a client certificate from an earlier cluster.",
        check: "The certificate in /var/lib/kubelet/pki was not issued by /etc/kubernetes/pki/ca.crt.",
        fix(Destructive): "Move /var/lib/kubelet/pki aside and join the node again.",
        signs: [
            "unable to authenticate the request & unknown authority",
            "unable to register node | kubelet & unauthorized | unknown authority & !/v2/ & !pull",
        ],
    }
    KUBELET_CLIENT_CERT_EXPIRED "kubelet-client-cert-expired" {
        meaning: "The kubelet's client certificate has expired. A complaint about bootstrap-kubelet.conf is only its echo.",
        check: "Make sure of the date, then read the expiry of /var/lib/kubelet/pki/kubelet-client-current.pem.",
        fix(Disruptive): "Make a new kubelet.conf with `kubeadm kubeconfig user`, or join the node again. `kubeadm certs renew` does not cover it.",
        signs: [
            "bootstrap client certificate & expired",
            "current certificate is expired | current client certificate has expired",
            "unable to load bootstrap kubeconfig",
            "no valid client certificate is found | no cert/key files read at",
        ],
    }
    CONTROL_PLANE_CERT_EXPIRED "control-plane-cert-expired" {
        meaning: "A certificate of the control plane has expired.",
        check: "Make sure of the date, then run `kubeadm certs check-expiration`.",
        fix(Disruptive): "Run `kubewright certs renew`. On a cluster that it does not manage, run `kubeadm certs renew all` on each control plane in turn, and restart its static pods.",
        signs: [
            "x509 | certificate & current time & is after & !/v2/",
            "tls: expired certificate",
            "failure loading & the certificate has expired",
            ".conf | apiserver | etcd- & utc <invalid>",
        ],
    }
}
