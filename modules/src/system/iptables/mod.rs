//! `iptables`: keeps a rule, a chain or a policy in the running firewall.

mod rule;

use tine_utils::args::{Given, Presence, Rule};
use tine_utils::os::process::Program;
use tine_utils::report::{Failure, Result};

use crate::module::{Context, Module, Plan, RunOn, no_job};
use rule::FirewallRule;

choices! {
    enum IpVersion { Four = "ipv4", Six = "ipv6", Both = "both" }
}

args! {
    pub struct Iptables {
        #[choices("filter", "nat", "mangle", "raw", "security")] table: String = "filter",
        state: Presence = "present",
        #[choices("append", "insert")] action: String = "append",
        ip_version: IpVersion = "ipv4",
        chain: Option<String>,
        rule_num: Option<String>,
        wait: Option<String>,
        rule: FirewallRule,
        flush: bool = false,
        #[choices("ACCEPT", "DROP", "QUEUE", "RETURN")] policy: Option<String>,
        chain_management: bool = false,
        numeric: bool = false,
    }
}

impl Module for Iptables {
    const RULES: &[Rule] = &[
        Rule::Exclusive(&["set_dscp_mark", "set_dscp_mark_class"]),
        Rule::Exclusive(&["flush", "policy"]),
        Rule::RequiredIf("jump", "TEE", &["gateway"]),
        Rule::RequiredIf("jump", "tee", &["gateway"]),
        Rule::RequiredIf("flush", "False", &["chain"]),
        Rule::RequiredBy("set_dscp_mark", &["jump"]),
        Rule::RequiredBy("set_dscp_mark_class", &["jump"]),
    ];
    const OPTION_ORDER: &str = "table state action ip_version chain rule_num protocol wait";
    const FALLS_BACK_FOR: &str =
        "releases before 2.19; `async`; an empty text in a rule; `wait` with iptables before 1.6";

    fn check_job(&self, _: &Context) -> Result<()> {
        Err(no_job())
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        context.require_compared_release()?;
        let as_written = self.rule.words(self.ip_version, context)?.join(" ");
        let names: &[&str] = match self.ip_version {
            IpVersion::Four => &["iptables"],
            IpVersion::Six => &["ip6tables"],
            IpVersion::Both => &["iptables", "ip6tables"],
        };
        let programs = names.iter().map(|name| self.program(name));
        let programs = programs.collect::<Result<Vec<_>>>()?;
        let rule = self
            .rule
            .with_implied_jump(context)?
            .words(self.ip_version, context)?;

        let mut plan = Plan::from(report! {
            "changed": false, "failed": false, "ip_version": self.ip_version, "table": self.table,
            "chain": self.chain, "flush": self.flush, "rule": as_written, "state": self.state,
            "chain_management": self.chain_management, "wait": self.wait,
        });
        for program in programs {
            let rule = rule.clone();
            plan.then(move |plan| self.plan_for(&program, &rule, plan));
        }
        Ok(plan)
    }
}

impl Iptables {
    fn program(&self, name: &str) -> Result<Program> {
        let program = Program::required(name)?.expanding();
        if self.wait.given().is_some() {
            let version = program.clone().arg("--version").query_checked()?.stdout;
            if ["v1.3.", "v1.4."].iter().any(|old| version.contains(old)) {
                return Err(Failure::unsupported("`wait` with iptables before 1.6"));
            }
        }
        Ok(program)
    }

    fn plan_for(&self, program: &Program, rule: &[String], plan: &mut Plan) -> Result<()> {
        let command = |verb: &str| {
            let place = self.rule_num.given().filter(|_| verb == "-I");
            let program = program.clone().args(["-t", &self.table, verb]);
            program
                .args(&self.chain)
                .args(place)
                .option("-w", self.wait.given())
        };
        let list = command("-L").flag("--numeric", self.numeric);
        let is_wanted = self.state == Presence::Present;

        let step = if self.flush {
            Some(command("-F"))
        } else if let Some(policy) = &self.policy {
            (policy_in(&list.query_checked()?.stdout)? != policy).then(|| command("-P").arg(policy))
        } else if rule.is_empty() {
            let differs = list.query()?.succeeded() != is_wanted;
            // Ansible reports the change even where it may not make it.
            plan.report.note_change(differs);
            (differs && self.chain_management).then(|| command(if is_wanted { "-N" } else { "-X" }))
        } else {
            let verb = match self.action.as_str() {
                _ if !is_wanted => "-D",
                "insert" => "-I",
                _ => "-A",
            };
            let is_there = command("-C").args(rule).query()?.succeeded();
            (is_there != is_wanted).then(|| command(verb).args(rule))
        };

        if let Some(step) = step {
            plan.change(move |host, _| step.check_on(host).map(drop));
        }
        Ok(())
    }
}

/// From the heading of a chain's listing, such as `Chain INPUT (policy ACCEPT)`.
fn policy_in(listing: &str) -> Result<&str> {
    let heading = listing.lines().next().unwrap_or_default();
    let policy = heading
        .split_once("(policy ")
        .and_then(|(_, rest)| rest.split_once(')'));
    policy
        .map(|(policy, _)| policy)
        .ok_or_else(|| failure!("Can't detect current policy"))
}
