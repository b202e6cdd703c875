// Busy MODE: keeps one thread, "busy", at work. Prints "ready" once its code is optimised.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Text.Json;
using System.Text.RegularExpressions;
using System.Threading;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop;

interface IPrice { long Of(long amount); }
class Net : IPrice { [MethodImpl(NoInlining)] public long Of(long amount) => amount + 1; }
class Gross : IPrice { [MethodImpl(NoInlining)] public long Of(long amount) => Busy.Outer(amount); }
class Free : IPrice { [MethodImpl(NoInlining)] public long Of(long amount) => Busy.Wide(amount) + 1; }

static class Busy
{
    static long sink;
    static object kept;

    [MethodImpl(AggressiveInlining)]
    static long Churn(long value, int turns)
    {
        for (int i = 0; i < turns; i++)
            value = value * 6364136223846793005 + (value >> 7);
        return value;
    }

    [MethodImpl(NoInlining)] static long Seventy(long value) => Churn(value, 70_000);
    [MethodImpl(NoInlining)] static long Thirty(long value) => Churn(value, 30_000);

    static void Split() => sink = Thirty(Seventy(sink + 1));

    // So little is done in these that most samples fall in prologues, epilogues and stubs.
    [MethodImpl(NoInlining)] static long Leaf(long value) => value ^ 5;
    [MethodImpl(NoInlining)] static long Inner(long value) => Leaf(value) + 1;
    [MethodImpl(NoInlining)] public static long Outer(long value) => Inner(Leaf(value) + value);

    [MethodImpl(NoInlining)]
    public static long Wide(long value)
    {
        long a = Leaf(value), b = Leaf(a), c = Leaf(b), d = Leaf(c);
        Span<long> room = stackalloc long[(int)(value & 1) + 1];
        kept = Prices;
        return Leaf(d) + a * b + c * d + room[0];
    }

    static readonly IPrice[] Prices = [new Net(), new Gross(), new Free()];

    [MethodImpl(NoInlining)]
    static void Calls()
    {
        for (int i = 0; i < 9000; i++)
            sink = Prices[i % 3].Of(sink);
    }

    static readonly Regex Words = new(@"(\w+)-(\d+)", RegexOptions.Compiled);

    // Libraries, emitted code, exceptions and garbage.
    static void Mixed()
    {
        var stock = Enumerable.Range(0, 300).ToDictionary(i => $"item-{i}", i => new[] { i, -i });
        var text = JsonSerializer.Serialize(stock.OrderBy(pair => pair.Key).ToList());
        kept = JsonSerializer.Deserialize<List<KeyValuePair<string, int[]>>>(text);
        sink += Words.Matches(text).Count;
        try { sink += stock["none"][0]; } catch (KeyNotFoundException) { sink++; }
    }

    // Each collection stops the busy thread, mostly by changing one of its return addresses.
    static void Collect()
    {
        for (;; Thread.Sleep(1))
            GC.Collect(0);
    }

    [MethodImpl(NoInlining)]
    static void Work(Action action)
    {
        for (;;)
            action();
    }

#if FROM_6
    static long CompiledMethods() => JitInfo.GetCompiledMethodCount();
#else
    // Nothing counts them, so this ends the warming after two turns.
    static int asked;
    static long CompiledMethods() => Math.Min(++asked, 4);
#endif

    static void Main(string[] args)
    {
        Action action = args[0] switch { "split" => Split, "mixed" => Mixed, _ => Calls };
        new Thread(() => Work(action)) { Name = "busy", IsBackground = true }.Start();
        // The mixed work is left to be sampled while it is being compiled again.
        for (long seen = -1; args[0] != "mixed" && seen != CompiledMethods();)
        {
            seen = CompiledMethods();
            Thread.Sleep(300);
        }
        if (args[0] == "calls")
            new Thread(Collect) { IsBackground = true }.Start();
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
