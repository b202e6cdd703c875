// Parks a thread in each kind of frame, once the code is warm. Each prints a line of JSON with its
// name and its own StackTrace; "ready" follows the last.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Text.Json;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop;

public static class Truth
{
    public static volatile bool Armed;
    public static readonly SemaphoreSlim Arrived = new(0);

    // Within a catch or finally block StackTrace gives the line at which the try block was left.
    // The thread is not there, so the compiler's word is taken for that one line.
    [ThreadStatic] static int handlerLine;
    public static void InHandler([CallerLineNumber] int line = 0) => handlerLine = line;

    [MethodImpl(NoInlining)]
    public static int Park()
    {
        if (Armed)
        {
            var trace = new StackTrace(1, true).GetFrames();
            // A P/Invoke that is called through a stub is listed a second time, for the stub.
            var frames = trace.Where((frame, i) => i == 0 || !IsImport(frame) || !IsImport(trace[i - 1]))
                .Select(Spell).Reverse();
            Console.WriteLine(JsonSerializer.Serialize(new { Thread.CurrentThread.Name, frames }));
            Arrived.Release();
            Thread.Sleep(Timeout.Infinite);
        }
        return 1;
    }

    static bool IsImport(StackFrame frame) =>
        frame.GetMethod().Attributes.HasFlag(MethodAttributes.PinvokeImpl);

    static string Spell(StackFrame frame, int depth)
    {
        var method = Declared(frame.GetMethod());
        var type = method.DeclaringType;
        var name = type == null ? method.Name : $"{type.FullName.Replace('+', '.')}.{method.Name}";
        var line = depth == 0 && handlerLine != 0 ? handlerLine : frame.GetFileLineNumber();
        if (type != null && type.Assembly.IsDynamic)
            return "[unnamed]";
        return line == 0 ? name : $"{name} ({Path.GetFileName(frame.GetFileName())}:{line})";
    }

    // As StackTrace.ToString does, names a state machine for the method that it was made from.
    static MethodBase Declared(MethodBase method)
    {
        var machine = method.DeclaringType;
        var all = machine?.DeclaringType?.GetMethods((BindingFlags)~0) ?? [];
        return all.FirstOrDefault(each =>
            each.GetCustomAttribute<StateMachineAttribute>()?.StateMachineType == machine) ?? method;
    }
}

struct Item : IComparable<Item>
{
    public int CompareTo(Item other) => Truth.Park() + 1;
}

class Stock : System.Collections.IEnumerable
{
    System.Collections.IEnumerator System.Collections.IEnumerable.GetEnumerator()
    {
        yield return Truth.Park();
    }
}

class Shelf<T>
{
    public class Slot
    {
        [MethodImpl(NoInlining)]
        public Slot() => Fill(default(T), 1.5);

        [MethodImpl(NoInlining)]
        static int Fill<U>(T item, U weight) => Truth.Park() + 1;
    }
}

static unsafe class Cases
{
    // Optimised, these set up no frame pointer.
    [MethodImpl(NoInlining)] public static int Small() => Smaller() + 1;
    [MethodImpl(NoInlining)] static int Smaller() => Truth.Park() + 1;

    [MethodImpl(NoInlining)]
    public static int Recurse(int depth) => depth == 0 ? Truth.Park() : Recurse(depth - 1) + 1;

    [MethodImpl(NoInlining)]
    public static int Allocate(int size)
    {
        Span<byte> bytes = stackalloc byte[size];
        bytes[1] = (byte)LargeFrame();
        return bytes[size / 2];
    }

    struct Large { public fixed byte Bytes[600_000]; }

    [MethodImpl(NoInlining)]
    static int LargeFrame()
    {
        var large = new Large();
        large.Bytes[Environment.ProcessorCount] = 1;
        return Truth.Park() + large.Bytes[Environment.TickCount & 63];
    }

    [MethodImpl(NoInlining)]
    public static void Catch(int depth)
    {
        try
        {
            if (depth == 0)
                throw new InvalidOperationException();
            Catch(depth - 1);
        }
        catch (InvalidOperationException) when (depth == 2)
        {
            Truth.InHandler(); Truth.Park();
        }
    }

    [MethodImpl(NoInlining)]
    public static void Finally()
    {
        try
        {
            Environment.GetEnvironmentVariable("HOME");
        }
        finally
        {
            try { Truth.InHandler(); Truth.Park(); } finally { GC.KeepAlive(Environment.NewLine); }
        }
    }

    // A long loop is replaced by optimised code while it runs; a short one stays as it began.
    [MethodImpl(NoInlining)]
    public static long Loop(int turns)
    {
        long sum = 0;
        for (int i = 0; i < turns; i++)
        {
            sum += i;
            if (i == turns - 1)
                sum += Truth.Park();
        }
        return sum;
    }

    [MethodImpl(NoInlining)]
    public static IEnumerable<int> Iterate()
    {
        yield return Truth.Park() + 1;
    }

    public static readonly Func<int> Emitted = Emit();

    static Func<int> Emit()
    {
        var method = new DynamicMethod("MadeAtRunTime", typeof(int), null);
        CallPark(method.GetILGenerator());
        return (Func<int>)method.CreateDelegate(typeof(Func<int>));
    }

    public static Func<int> Built()
    {
        var type = AssemblyBuilder.DefineDynamicAssembly(new("Built"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Built").DefineType("Proxy");
        var attributes = MethodAttributes.Public | MethodAttributes.Static;
        CallPark(type.DefineMethod("Call", attributes, typeof(int), null).GetILGenerator());
        return (Func<int>)type.CreateType().GetMethod("Call").CreateDelegate(typeof(Func<int>));
    }

    static void CallPark(ILGenerator code)
    {
        code.Emit(OpCodes.Call, typeof(Truth).GetMethod("Park"));
        code.Emit(OpCodes.Ldc_I4_1);
        code.Emit(OpCodes.Add);
        code.Emit(OpCodes.Ret);
    }

    public static int Call(Func<int> callee) => callee() + 1;

    public static int InCopy(Func<int> callee)
    {
        var path = typeof(Cases).Assembly.Location;
        // A single-file program has no file to copy.
        var copy = path == "" ? typeof(Cases).Assembly
            : new AssemblyLoadContext("copy", true).LoadFromStream(File.OpenRead(path));
        var call = copy.GetType("Shop.Cases").GetMethod("Call");
        return ((Func<Func<int>, int>)call.CreateDelegate(typeof(Func<Func<int>, int>)))(callee) + 1;
    }

#if FROM_5
    [DllImport("libc")]
    static extern void qsort(int* items, nint count, nint size, delegate* unmanaged<int*, int*, int> by);

    [UnmanagedCallersOnly]
    static int Compare(int* a, int* b) => Truth.Park() + 1;

    [MethodImpl(NoInlining)]
    public static void ThroughC()
    {
        var items = stackalloc int[2];
        qsort(items, 2, sizeof(int), &Compare);
    }
#endif

    delegate int Comparer(nint a, nint b);

    [DllImport("libc", EntryPoint = "qsort")]
    static extern void SortArray(int[] items, nint count, nint size, Comparer by);

    public static void ThroughStub() => SortArray([1, 2], 2, sizeof(int), (a, b) => Truth.Park());
}

static class Program
{
    static async Task Await()
    {
        await Task.CompletedTask;
        Truth.Park();
    }

    static readonly Dictionary<string, Action> Warm = new()
    {
        ["small methods without frame pointers"] = () => Cases.Small(),
        ["recursion"] = () => Cases.Recurse(300),
        ["stackalloc"] = () => Cases.Allocate(1000),
        ["catch"] = () => Cases.Catch(3),
        ["finally"] = () => Cases.Finally(),
        ["generic"] = () => new Shelf<string>.Slot(),
        ["library generic"] = () => new List<Item> { new(), new() }.Sort(),
        ["precompiled"] = () => new Lazy<string>(() => Truth.Park().ToString()).Value.Trim(),
        ["iterator"] = () => Cases.Iterate().Sum(),
        ["async"] = () => Await().Wait(),
        ["dynamic method"] = () => Cases.Emitted(),
#if FROM_5
        ["through C"] = () => Cases.ThroughC(),
#endif
        ["имя потока длиннее пятнадцати байт 🧵"] = () => Truth.Park(),
    };

    static readonly Dictionary<string, Action> Cold = new()
    {
        ["cold iterator"] = () => new Stock().Cast<object>().ToArray(),
        ["short loop"] = () => Cases.Loop(3),
        ["long loop"] = () => Cases.Loop(1_000_000),
        ["cold finally"] = () => { try { Console.Out.Flush(); } finally { Truth.Park(); } },
        ["through C, by a stub"] = () => Cases.ThroughStub(),
        ["built assembly"] = () => Cases.Built()(),
        ["collectible assembly from bytes"] = () => Cases.InCopy(Truth.Park),
    };

#if FROM_6
    static long CompiledMethods() => JitInfo.GetCompiledMethodCount();
#else
    // Nothing counts them, so this ends the warming after two turns.
    static int asked;
    static long CompiledMethods() => Math.Min(++asked, 4);
#endif

    static void WarmUp()
    {
        for (long compiled = -1; compiled != CompiledMethods();)
        {
            compiled = CompiledMethods();
            for (int round = 0; round < 2; round++)
            {
                foreach (var action in Warm.Values)
                    for (int i = 0; i < 40; i++)
                        action();
                // Tiering waits for 100 ms in which nothing new has been called.
                Thread.Sleep(120);
            }
        }
    }

    static void Main()
    {
        WarmUp();
        Truth.Armed = true;
        foreach (var (name, action) in Warm.Concat(Cold))
        {
            new Thread(action.Invoke) { Name = name, IsBackground = true }.Start();
            Truth.Arrived.Wait();
        }
        new Thread(() => Task.Run(() =>
        {
            Thread.CurrentThread.Name = "pool";
            // The StackTrace of 3.1 gives the line after this call, so let that be the same one.
            Truth.Park(); })).Start();
        Truth.Arrived.Wait();
        // Moves the threads' objects and names.
        GC.Collect(2, GCCollectionMode.Forced, true, true);
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
