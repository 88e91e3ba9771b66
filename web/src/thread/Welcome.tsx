import { Text, Title } from "@mantine/core";

const WARP = [18, 46, 74];

export function Welcome() {
  return (
    <div className="welcome">
      <svg viewBox="0 0 280 92" width="280" aria-hidden="true">
        {WARP.map((y) => (
          <path key={y} pathLength={1} d={`M20 46C70 46 60 ${y} 110 ${y}H170C220 ${y} 210 46 260 46`} />
        ))}
        {WARP.map((y) => (
          <rect key={y} x={112} y={y - 9} width={56} height={18} rx={9} />
        ))}
        <circle cx={20} cy={46} r={8} fill="var(--accent)" />
        <circle cx={260} cy={46} r={8} fill="var(--critical)" />
      </svg>
      <Title order={1} fz={28} lts="-0.02em">
        What should get done?
      </Title>
      <Text c="dimmed" size="sm" maw={400}>
        Give a goal. planloom splits it into steps, runs them side by side, checks the outcome and answers.
      </Text>
    </div>
  );
}
