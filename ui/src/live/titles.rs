//! What a running step is called. Steps name themselves in English; their Chinese names are here, by id.

use kubewright_model::TaskRun;

use crate::Language;

const CHINESE: &[(&str, &str)] = &[
    ("api", "检查 API"),
    ("archives", "上传镜像"),
    ("backup", "备份 etcd 和 PKI"),
    ("balancer", "移除 VIP"),
    ("claim", "标记节点所属集群"),
    ("cni", "安装 Pod 网络"),
    ("connect", "正在登录"),
    ("containerd", "配置 containerd"),
    ("coredns", "设置集群 DNS 的转发"),
    ("dns", "检查集群 DNS"),
    ("dns-spread", "将集群 DNS 分散到两个节点"),
    ("drain", "排空节点"),
    ("etcd", "检查 etcd"),
    ("etcd-member", "移除 etcd 成员"),
    ("etcd-room", "确认 etcd 可接纳新成员"),
    ("files", "恢复参数所引用的文件"),
    ("hand-edits", "保留手动设置的参数"),
    ("haproxy", "配置 haproxy"),
    ("hostname", "设置主机名"),
    ("hosts", "更新 /etc/hosts"),
    ("images", "加载镜像"),
    ("init", "启动控制平面"),
    ("join", "加入集群"),
    ("join-scripts", "删除 playbook 的加入脚本"),
    ("keepalived", "配置 keepalived"),
    ("kube-proxy", "使 kube-proxy 适应容器节点"),
    ("kubeconfig", "保存 kubeconfig"),
    ("kubelet", "锁定版本并启用 kubelet"),
    ("kubelet-certificate", "更换 kubelet 的过期证书"),
    ("labels", "设置标签和污点"),
    ("leave", "删除 Kubernetes 及其数据"),
    ("login-key", "安装 SSH 密钥"),
    ("modules", "加载内核模块"),
    ("new-kubeadm", "安装新版 kubeadm"),
    ("new-kubelet", "更换 kubelet"),
    ("node", "删除 Node 对象"),
    ("node-key", "生成节点密钥"),
    ("old-sources", "停用 playbook 的 apt 源"),
    ("packages", "安装软件包"),
    ("pause", "保留 pause 镜像"),
    ("pod-network", "检查 Pod 网络"),
    ("pod-routes", "添加通往其他节点 Pod 的路由"),
    ("ready", "等待节点就绪"),
    ("rehearse", "演练恢复"),
    ("release", "释放机器"),
    ("remedy", "执行修复"),
    ("renew", "续期证书"),
    ("repos", "配置软件源"),
    ("resolver", "创建 /etc/resolv.conf"),
    ("restored", "结束恢复"),
    ("revoke", "吊销加入令牌"),
    ("root-keys", "为 root 授权密钥"),
    ("routes", "配置路由"),
    ("salt-id", "固定 Salt master 的 ID"),
    ("salt-key", "接受 minion 密钥"),
    ("salt-master", "配置 Salt master"),
    ("salt-minion", "配置 Salt minion"),
    ("salt-ping", "等待 Salt minion 响应"),
    ("salvage", "将需保留的文件移至跳板机"),
    ("serving", "等待控制平面"),
    ("set-aside", "保存并重置节点现状"),
    ("ssh-config", "更新 ~/.ssh/config"),
    ("sshd", "修改 sshd 设置"),
    ("standby", "检查能否接管 VIP"),
    ("swap", "关闭交换分区"),
    ("sysctls", "设置内核参数"),
    ("time", "配置时间源"),
    ("uncordon", "恢复调度"),
    ("unfinished", "撤销未完成的 init 或 join"),
    ("upgrade", "执行 kubeadm upgrade"),
    ("vip", "连接 VIP"),
    ("wake", "重新连接 kubelet"),
];

pub(super) fn title(language: Language, task: &TaskRun) -> &str {
    let chinese =
        CHINESE.iter().find(|(step, _)| language == Language::Chinese && *step == task.step);
    chinese.map_or(&task.title, |(_, title)| title)
}

#[cfg(test)]
mod tests {
    use kubewright_model::{Phase, Progress};

    use super::*;

    #[test]
    fn a_step_with_no_chinese_name_keeps_its_own() {
        let task = |step: &str| TaskRun {
            phase: Phase::Join,
            step: step.into(),
            title: "its own".into(),
            progress: Progress::Running,
            started: None,
            changed: false,
        };
        assert_eq!(title(Language::Chinese, &task("join")), "加入集群");
        assert_eq!(title(Language::English, &task("join")), "its own");
        assert_eq!(title(Language::Chinese, &task("new")), "its own");
    }
}
