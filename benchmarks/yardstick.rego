# The gate's basic checks and one Ed25519 signature, in Open Policy Agent.
# It keeps no totals and stores nothing, so it has less to do than the gate.
package yardstick

agent := data.agents[input.agent]

objections contains "frozen" if agent.frozen

objections contains "purchase_cap" if input.amount_minor > agent.purchase_cap

objections contains "daily_cap" if agent.spent + input.amount_minor > agent.daily_cap

objections contains "domain" if not split(input.url, "/")[2] in agent.domains

receipt := io.jwt.encode_sign(
	{"alg": "EdDSA"},
	object.union({"allow": count(objections) == 0, "reasons": objections}, input),
	data.signing_key,
)
